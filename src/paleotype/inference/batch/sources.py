"""The files of a run, and whether they are still there."""

import os
import platform
from dataclasses import dataclass
from pathlib import Path

from paleotype.errors import PaleotypeError
from paleotype.files import written_name
from paleotype.io.locations import common_folder, normalised  # noqa: F401


@dataclass(frozen=True, slots=True)
class Source:
    location: str  # absolute, as a cluster's workers have working folders of their own
    name: str  # as the user gave it
    stamp: str  # changes when the file does; empty for a link to nothing

    @classmethod
    def of(cls, path: Path) -> "Source":
        return cls(str(path.absolute()), written_name(path), file_stamp(path))

    book = canvas = canvas_label = None

    @property
    def identity(self) -> str:
        return os.path.normpath(self.location)

    @property
    def fingerprint(self) -> str:
        return self.stamp

    @property
    def path(self) -> Path:
        return Path(self.location)

    def was_removed(self) -> bool:
        """Asked when a file cannot be read. If its whole folder has gone, no row about it would be true."""
        if not self.stamp:
            return False
        folder = Path(os.path.realpath(self.location)).parent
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
        return not file_stamp(self.path)


@dataclass(frozen=True, slots=True)
class Unfinished:
    source: Source
    done: set[int]  # the pages that have a row
    pages: int  # as far as is known before the file is opened


def file_stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size}b{status.st_mtime_ns}"
