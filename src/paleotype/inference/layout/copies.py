"""A closing comment in each copy tells a later run whether it may skip the copy, or replace it."""

import hashlib
import re
from pathlib import Path

from paleotype.files import write_atomically
from paleotype.inference.layout.document import LayoutError

MARK = re.compile(rb"<!-- paleotype model=(\w+) inputs=(\w+) content=(\w+) -->\n\Z")


def is_current(copy: Path, model: str, inputs: str) -> bool:
    """False if the copy is to be written; an error if something else has its place."""
    if not copy.exists():
        return False
    content = copy.read_bytes()
    mark = MARK.search(content)
    if mark is None or mark[3].decode() != _digest(content[: mark.start()]):
        raise LayoutError(
            f"{copy} is not as paleotype wrote it, so it is left alone; remove it or choose another -o"
        )
    if mark[1].decode() != model:
        raise LayoutError(f"{copy} holds the answers of the model {mark[1].decode()}; choose another -o")
    return mark[2].decode() == inputs


def write_copy(copy: Path, content: bytes, model: str, inputs: str) -> None:
    content = re.sub(rb"<!-- paleotype model=[\w =]+-->", b"", content)  # of a copy given as the original
    mark = f"<!-- paleotype model={model} inputs={inputs} content={_digest(content)} -->\n"
    write_atomically(copy, content + mark.encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
