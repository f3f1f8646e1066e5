"""Small cache files with a checksum, so that a damaged one is made again and never trusted."""

import zlib
from pathlib import Path

from paleotype.files import write_atomically

CHECKSUM_BYTES = 4


def checksum(name: str, content: bytes | memoryview) -> int:
    """Return a CRC-32 of the content and of the name that it is kept under."""
    return zlib.crc32(content, zlib.crc32(name.encode()))


def write_checked(path: Path, content: bytes) -> None:
    """Write the content, followed by its checksum."""
    write_atomically(path, content + checksum(path.name, content).to_bytes(CHECKSUM_BYTES))


def read_checked(path: Path) -> bytes | None:
    """Return what `write_checked` wrote, or None if the file is absent or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content, expected = stored[:-CHECKSUM_BYTES], int.from_bytes(stored[-CHECKSUM_BYTES:])
    return content if checksum(path.name, content) == expected else None
