"""A folder for each class, filled with copies of the scans, which stay where they are."""

import json
import os
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from paleotype.errors import PaleotypeError, UnreadableImageError
from paleotype.files import atomic_write, file_digest
from paleotype.inference.batch.index import ListedFile
from paleotype.inference.batch.rows import OutputRow
from paleotype.inference.prediction import Status
from paleotype.io.folders import SORTED_RECORD
from paleotype.io.locations import is_url, parts_below
from paleotype.io.pages import FilePage, PageRef
from paleotype.outputs import OutputFolder, check_writable

# What would lead out of the folder, hide it, or be refused on some system.
UNSAFE = re.compile(r'[\x00-\x1f/\\:*?"<>|%]|\A\.|[. ]\Z')
FICLONE = 0x40049409  # Linux's request for a copy that shares its blocks until either file changes
LINKED = "link"  # in the record, in the place of a hash that would cost reading the scan


@dataclass
class Leftovers:
    """What sorting did not do."""

    taken: list[Path] = field(default_factory=list)  # places that another file holds
    changed: list[Path] = field(default_factory=list)  # copies in the wrong folder that the user has changed
    remote: int = 0  # files that are only on a server


class SortedFolder:
    """The folder that `--sort-into` names."""

    def __init__(self, folder: Path, by_safe_label: bool = False, link: bool = False) -> None:
        check_writable(folder / SORTED_RECORD)
        self.folder, self._by_safe_label, self._link = folder, by_safe_label, link
        self._written = OutputFolder(folder)
        # By a scan's location: where it was put, and its fingerprint at the time.
        self._entries: dict[str, dict[str, str]] = defaultdict(dict)
        names = set(self._written.names())
        with suppress(FileNotFoundError), (folder / SORTED_RECORD).open("rb") as record:
            for line in record:
                with suppress(ValueError, TypeError):  # a line that a power cut left unfinished
                    location, name, stamp = json.loads(line)
                    if stamp is None:
                        self._entries[location].pop(name, None)
                    elif name in names:
                        self._entries[location][name] = stamp

    def check_room(self, files: Iterable[ListedFile]) -> None:
        """Raise unless the disk can hold the copies that these files still need."""
        place = next(each for each in (self.folder, *self.folder.absolute().parents) if each.exists())
        device = place.stat().st_dev
        needed, shareable, example = 0, 0, None
        for file in files:
            if file.stamp and file.stamp not in self._entries.get(file.location, {}).values():
                if isinstance(file.ref, FilePage) and file.ref.path.stat().st_dev == device:
                    shareable, example = shareable + file.ref.size, file.ref.path
                needed += file.ref.size
        free = shutil.disk_usage(place).free
        if needed > free and not (needed - shareable <= free and example and self._can_share(example, place)):
            raise PaleotypeError(
                f"the copies need {needed / 1e9:,.2f} GB, and {self.folder} has {free / 1e9:,.2f} GB free."
                " Choose another folder, or add --link if it is on the scans' disk."
            )

    def fill(self, files: Iterable[ListedFile], root: Path) -> Leftovers:
        """Put each file where its rows say, and take it out of the folders where it no longer belongs."""
        left = Leftovers()
        earlier_folders = [path.name for path in self.folder.iterdir()] if self.folder.exists() else []
        for file in files:
            if file.rows and is_url(file.location):
                left.remote += 1
            elif file.rows and _can_be_read(file.ref):
                self._sort(file, _relative_name(file.ref, root), earlier_folders, left)
        return left

    def _sort(self, file: ListedFile, below: str, earlier_folders: list[str], left: Leftovers) -> None:
        written = [row for row in file.rows if row.status != "blank"] or file.rows
        wanted = {f"{self._folder_name(row)}/{below}" for row in written}
        for name in sorted(wanted):
            if not self._put(file, name):
                left.taken.append(self.folder / name)
        stale = set(self._entries.get(file.location, ()))
        if isinstance(file.ref, FilePage) and file.ref.path.stat().st_nlink > 1:
            # The first release made links, and kept no record of them.
            places = (f"{folder}/{below}" for folder in earlier_folders)
            stale.update(name for name in places if _is_link(self.folder / name, file.ref))
        for name in sorted(stale - wanted):
            if not self._take_back(file, name):
                left.changed.append(self.folder / name)

    def _put(self, file: ListedFile, name: str) -> bool:
        target = self.folder / name
        stamp = self._entries.get(file.location, {}).get(name)
        if os.path.lexists(target):
            is_link = _is_link(target, file.ref)
            if stamp == file.stamp and (self._link or not is_link):
                return True
            if not is_link and not (stamp and self._written.is_unchanged(name)):
                if not target.is_file() or (digest := file_digest(target)) != file.ref.digest():
                    return False
                self._note(file, name, digest)  # the same content, as after an interruption
                return True
        with atomic_write(target) as partial:
            linked = self._link and isinstance(file.ref, FilePage) and _linked(file.ref.path, partial)
            if not linked:
                _copy(file.ref, partial)
            digest = LINKED if linked else file_digest(partial)
            self._written.record(name, digest)  # so that even after an interruption no walk takes it up
        self._note(file, name, digest)
        return True

    def _take_back(self, file: ListedFile, name: str) -> bool:
        target = self.folder / name
        if _is_link(target, file.ref):
            target.unlink()
        elif os.path.lexists(target) and not self._written.remove(name):
            return False
        self._note(file, name, None)
        with suppress(OSError):  # at the first folder that is not empty
            for folder in Path(name).parents[:-1]:
                (self.folder / folder).rmdir()
        return True

    def _note(self, file: ListedFile, name: str, digest: str | None) -> None:
        """Record whose copy this is, or with no digest that it has been taken back."""
        if digest:
            self._written.record(name, digest)
        with (self.folder / SORTED_RECORD).open("ab") as record:
            record.write(f"\n{json.dumps([file.location, name, digest and file.stamp])}".encode())

    def _folder_name(self, row: OutputRow) -> str:
        label = row.safe_label if self._by_safe_label else row.label if row.status == "ok" else None
        if label is None or row.status == "blank":
            return _escaped(row.status)
        return f"{_escaped(label)} (class)" if label.lower() in get_args(Status) else _escaped(label)

    def _can_share(self, scan: Path, folder: Path) -> bool:
        trial = folder / f".paleotype-trial-{os.getpid()}"
        try:
            return (self._link and _linked(scan, trial)) or _cloned(scan, trial)
        finally:
            trial.unlink(missing_ok=True)


def _relative_name(ref: PageRef, root: Path) -> str:
    parts = parts_below(ref.identity, root)
    return "/".join(parts if isinstance(ref, FilePage) else map(_escaped, parts))


def _escaped(name: str) -> str:
    return UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", name) or "%"


def _can_be_read(ref: PageRef) -> bool:
    try:
        ref.open().close()
    except (UnreadableImageError, OSError):
        return False
    return True


def _is_link(target: Path, ref: PageRef) -> bool:
    """Tell whether the target is a second name of the scan itself, which can go without loss."""
    if not (isinstance(ref, FilePage) and target.is_file() and not target.is_symlink()):
        return False
    status = target.stat()
    # Some network drives give every file the number 0.
    return bool(status.st_ino) and target.samefile(ref.path) and target.resolve() != ref.path.resolve()


def _linked(scan: Path, target: Path) -> bool:
    try:
        target.hardlink_to(scan.resolve())
    except OSError:  # another disk, or one without links
        return False
    return True


def _cloned(scan: Path, target: Path) -> bool:
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with scan.open("rb") as source, target.open("wb") as copy:
            fcntl.ioctl(copy, FICLONE, source.fileno())
    except OSError:
        target.unlink(missing_ok=True)
        return False
    return True


def _copy(ref: PageRef, target: Path) -> None:
    """The copy gets the scan's date but not its permissions, as a master is often read-only."""
    if isinstance(ref, FilePage):
        if not _cloned(ref.path, target):
            shutil.copyfile(ref.path, target)
        status = ref.path.stat()
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    else:
        with ref.open() as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)
