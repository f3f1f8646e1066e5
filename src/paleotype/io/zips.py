"""ZIP files, read in place."""

import io
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import BinaryIO

from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.io.pages import FilePage, PageRef

MOST_MEMBERS = 100_000
MOST_MEMBER_BYTES = 2**30  # a member is unpacked into memory
MOST_UNPACKED_BYTES = 2**40
MOST_EXPANSION, EXPANSION_ABOVE = 1000, 2**30  # a small file may be all blank pages
READABLE = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others cannot be unpacked with a size limit


@dataclass(frozen=True, slots=True, kw_only=True)
class ZipPage(PageRef):
    """A page of a file in a ZIP file. It is named as if the ZIP file were a folder."""

    archive: PageRef
    member: str
    unpacked: int  # bytes
    crc: int

    @property
    def identity(self) -> str:
        return f"{self.archive.identity}/{self.member}"

    @property
    def fingerprint(self) -> str:
        return f"{self.unpacked}b{self.crc}"

    @property
    def size(self) -> int:
        return self.unpacked

    def open(self) -> BinaryIO:
        return io.BytesIO(open_zip(self.archive).read(self.member))

    def was_removed(self) -> bool:
        return self.archive.was_removed()


class Zip:
    """A ZIP file's members, by names that use `/` and never lead out of it."""

    def __init__(self, archive: PageRef) -> None:
        self._archive = archive
        self._last: tuple[str, bytes] | None = None
        with _errors_explained():
            # By its path if it has one, so that the file is closed with this object.
            self._file = zipfile.ZipFile(archive.path if isinstance(archive, FilePage) else archive.open())
            packed = archive.size or archive.open().seek(0, os.SEEK_END)
        files = [entry for entry in self._file.infolist() if not entry.filename.endswith(("/", "\\"))]
        unpacked = sum(entry.file_size for entry in files)
        if len(files) > MOST_MEMBERS:
            raise UnreadableImageError(
                f"the ZIP file is over the limit of {MOST_MEMBERS:,} members; unpack it"
            )
        if unpacked > min(max(MOST_EXPANSION * packed, EXPANSION_ABOVE), MOST_UNPACKED_BYTES):
            raise UnreadableImageError(
                f"the ZIP file would unpack to {unpacked:,} bytes, which is over the limit for its size"
            )
        self.members: dict[str, zipfile.ZipInfo] = {}
        for number, entry in enumerate(files, 1):
            name = "/".join(part for part in re.split(r"[/\\]", entry.filename) if part.strip("."))
            self.members[f"{number}/{name}" if name in self.members else name] = entry

    def page(self, member: str) -> ZipPage:
        """Refer to the first page of a member."""
        entry, archive = self.members[member], self._archive
        return ZipPage(
            name=f"{archive.name}/{member}",
            book=archive.name,
            archive=archive,
            member=member,
            unpacked=entry.file_size,
            crc=entry.CRC,
        )

    def read(self, member: str, most: int | None = None) -> bytes:
        """Unpack a member, or its start. The last one is remembered, as each page of a PDF asks for it."""
        if most is None and (last := self._last) and last[0] == member:
            return last[1]
        entry = self.members.get(member)
        if entry is None:
            raise UnreadableImageError("it is no longer in its ZIP file")
        if entry.flag_bits & 1:
            raise UnreadableImageError("it is locked with a password; unpack the ZIP file")
        if entry.compress_type not in READABLE:
            raise UnreadableImageError("it is packed with another method than Deflate; unpack the ZIP file")
        if entry.file_size > MOST_MEMBER_BYTES:
            raise UnreadableImageError("it is over the limit of 1 GB for a member; unpack the ZIP file")
        with _errors_explained(), self._file.open(entry) as file:
            content = file.read(most or entry.file_size + 1)  # a size given stops one that lies about its own
        if most is None:
            self._last = member, content
        return content


def open_zip(archive: PageRef) -> Zip:
    """Read a ZIP file's directory, or give the one that this process has just read."""
    return _open_zip(archive, archive.fingerprint, os.getpid())  # a fork would share the file's position


@lru_cache(maxsize=1)
def _open_zip(archive: PageRef, fingerprint: str, process: int) -> Zip:
    return Zip(archive)


@contextmanager
def _errors_explained() -> Iterator[None]:
    try:
        yield
    except PaleotypeError:
        raise
    except Exception as error:  # zipfile raises nearly any type on damaged input
        if isinstance(error, OSError) and error.strerror:
            raise UnreadableImageError(f"the ZIP file cannot be read: {error.strerror}") from error
        raise UnreadableImageError(f"the ZIP file is truncated or damaged ({error})") from error
