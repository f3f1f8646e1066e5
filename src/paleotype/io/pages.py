"""Page references: how the rest of paleotype names a page and gets its bytes, wherever they are kept."""

import hashlib
import io
import os
import platform
import stat
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Self

from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.files import written_name


@dataclass(frozen=True, slots=True, kw_only=True)
class PageRef(ABC):
    """One page of an image, a TIFF or a PDF. It is small and pickles, so it can be sent to a worker."""

    name: str  # as the user knows it
    page: int = 1  # within the file, from 1
    book: str | None = None  # where the source says which book it is from
    canvas: str | None = None  # the identifier of its IIIF canvas, or of its page in a METS file
    canvas_label: str | None = None  # such as "12r"

    @property
    @abstractmethod
    def identity(self) -> str:
        """Where the file is. It is the same from every working folder, and for all pages of the file."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A cheap value that changes when the file does. It is empty if the file is not there."""

    @abstractmethod
    def open(self) -> BinaryIO:
        """Open the file's bytes for reading, at their start. The stream can seek."""

    @property
    def size(self) -> int:
        """The file's length in bytes, or 0 where that is not known without reading it."""
        return 0

    def digest(self) -> str:
        """Return the SHA-256 of the file's content."""
        with self.open() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]

    def at_page(self, page: int) -> Self:
        """Return another page of the same file."""
        return replace(self, page=page)

    def was_removed(self) -> bool:
        """Tell whether a file that was there, and now cannot be read, has been deleted.

        Raises if its whole storage has gone, as then no answer about the file would be true.
        """
        return False


@dataclass(frozen=True, slots=True, kw_only=True)
class FilePage(PageRef):
    """A page of a file on disk."""

    path: Path  # absolute, as a cluster's workers have working folders of their own

    @property
    def identity(self) -> str:
        return os.path.normpath(self.path)

    @property
    def fingerprint(self) -> str:
        try:
            status = self.path.stat()
        except OSError:
            return ""
        return f"{status.st_size}b{status.st_mtime_ns}"

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.fingerprint else 0

    def open(self) -> BinaryIO:
        kind = self.path.stat().st_mode
        if stat.S_ISDIR(kind):
            raise UnreadableImageError("it is a folder, or one that may not be opened")
        if not stat.S_ISREG(kind):  # opening a pipe would wait for ever
            raise UnreadableImageError("it is not an ordinary file")
        return self.path.open("rb")

    def was_removed(self) -> bool:
        folder = Path(os.path.realpath(self.path)).parent
        try:
            with os.scandir(folder) as entries:
                reachable = any(entries)  # a share that is no longer mounted leaves an empty folder
        except PermissionError:
            return False
        except OSError:
            reachable = False
        if not reachable:
            raise PaleotypeError(
                f"{folder} can no longer be read on {platform.node()}."
                " Bring its storage back and run the same command to go on."
            )
        return not self.fingerprint


@dataclass(frozen=True, slots=True, kw_only=True)
class BytesPage(PageRef):
    """A page of a file that is held in memory."""

    content: bytes = field(repr=False)
    sha256: str = field(default="", repr=False)  # worked out once, for all pages of the file

    def __post_init__(self) -> None:
        if not self.sha256:
            object.__setattr__(self, "sha256", hashlib.sha256(self.content).hexdigest())

    @property
    def identity(self) -> str:
        return f"sha256:{self.sha256}"

    @property
    def fingerprint(self) -> str:
        return f"{len(self.content)}b"

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content)

    def digest(self) -> str:
        return self.sha256


@dataclass(frozen=True, slots=True, kw_only=True)
class UnreadablePage(PageRef):
    """Stands for a page or a whole source that could not be listed, so that it is reported."""

    location: str
    cause: str

    @property
    def identity(self) -> str:
        return self.location

    @property
    def fingerprint(self) -> str:
        return ""

    def open(self) -> BinaryIO:
        raise UnreadableImageError(self.cause)


def file_page(path: str | os.PathLike[str], page: int = 1) -> FilePage:
    """Refer to a page of a file on disk, under the name that it was given by."""
    return FilePage(path=Path(path).absolute(), name=written_name(Path(path)), page=page)
