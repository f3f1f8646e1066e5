"""The annotated copy of a layout file. Its closing comment tells a later run whether it may be replaced."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from paleotype.errors import PaleotypeError
from paleotype.files import write_atomically
from paleotype.io.layout.document import Layout
from paleotype.outputs import check_output

# The first release wrote no `source`.
COMMENT = re.compile(
    rb"<!-- paleotype model=(?P<model>\S+) inputs=(?P<inputs>\w+)(?: source=(?P<source>\w+))?"
    rb" content=(?P<content>\w+) -->\n\Z"
)


@dataclass(frozen=True)
class Provenance:
    """What a copy was made from."""

    model: str  # its identity
    inputs: str  # a hash of the state of the scan and the layout file, and of the options
    source: str  # a hash of where the two files are


def is_current(copy: Path, layout: Layout, provenance: Provenance) -> bool:
    """Tell whether the copy is up to date. Raise if writing it would lose anything."""
    check_output(copy, recognise=lambda path: _closing_comment(path) is not None)
    earlier = _closing_comment(copy) if copy.exists() else None
    if earlier is None:
        return False
    if earlier.inputs != provenance.inputs and not (
        earlier.source == provenance.source if earlier.source else _is_copy_of(copy, layout)
    ):
        raise PaleotypeError(
            f"{copy} holds the answers for another document, so it is left alone. Choose another -o."
        )
    if earlier.model != provenance.model:
        raise PaleotypeError(f"{copy} holds the answers of the model {earlier.model}. Choose another -o.")
    return earlier.inputs == provenance.inputs


def write_copy(copy: Path, layout: Layout, provenance: Provenance) -> None:
    """Write the layout as it now is, unless something else has taken the copy's place meanwhile."""
    is_current(copy, layout, provenance)
    content = re.sub(rb"<!-- paleotype model=[^>]+-->", b"", layout.serialised())  # of a copy given as input
    made_from = f"model={provenance.model} inputs={provenance.inputs} source={provenance.source}"
    write_atomically(copy, content + f"<!-- paleotype {made_from} content={_digest(content)} -->\n".encode())


def _closing_comment(copy: Path) -> Provenance | None:
    """None unless the file is just as paleotype wrote it."""
    content = copy.read_bytes()
    comment = COMMENT.search(content)
    if comment is None or comment["content"].decode() != _digest(content[: comment.start()]):
        return None
    return Provenance(*((comment[name] or b"").decode() for name in ("model", "inputs", "source")))


def _is_copy_of(copy: Path, layout: Layout) -> bool:
    """Whether they have the same regions and lines in the same places."""
    ours, theirs = (
        [(segment.name, segment.outline.tolist()) for page in each.pages() for segment in page.segments()]
        for each in (layout, type(layout).read(copy))
    )
    return ours == theirs


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
