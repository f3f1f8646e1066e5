"""Editing a user's YAML file so that its comments and layout stay."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from paleotype.errors import PaleotypeError
from paleotype.files import atomic_write


@contextmanager
def editing_yaml(path: Path) -> Iterator[Any]:
    """Give the file's content to be changed in place, and save it afterwards if it was."""
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 200, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        content = yaml.load(path)
    except YAMLError as error:  # like DVC, it refuses a key that is given twice
        raise PaleotypeError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    yield content
    if content != yaml.load(path):
        with atomic_write(path) as partial:
            yaml.dump(content, partial)
