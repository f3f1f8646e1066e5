"""`ocrd-paleotype`: paleotype as a step in an OCR-D workflow."""

import sys
from importlib.util import find_spec

from paleotype.errors import PaleotypeError


def main() -> None:
    """Run the processor's command line, which needs the `ocrd` extra."""
    if find_spec("ocrd") is None:
        sys.exit("error: ocrd-paleotype needs OCR-D's library. Install paleotype with its `ocrd` extra.")
    from paleotype.service.ocrd.processor import command

    try:
        command()
    except PaleotypeError as error:
        sys.exit(f"error: {error}")
