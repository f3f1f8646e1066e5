"""The tables in a collection's folder: which of them hold its labels, and which its taxonomy."""

from pathlib import Path

from paleotype.console import listed
from paleotype.data.collection import Split
from paleotype.data.paths import folded
from paleotype.data.sheets import UNREAD_SUFFIXES
from paleotype.data.tables import TABLE_SUFFIXES, holds_labels
from paleotype.errors import PaleotypeError
from paleotype.outputs import OutputFolder

LABELS, METADATA, TAXONOMY = "labels", "metadata", "taxonomy"  # Hugging Face's name is `metadata`
SPLIT_NAMES: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}


def label_files(source: Path) -> list[Path]:
    """List every table that describes the collection: its label tables, if any, and its taxonomy."""
    taxonomy = find_taxonomy(source if source.is_dir() else source.parent)
    return [*(find_tables(source) if source.is_dir() else [source]), *filter(None, [taxonomy])]


def find_tables(folder: Path) -> dict[Path, Split | None]:
    """Find the folder's label table, or else that of each split folder, with the split that each is for."""
    if table := find_table(folder):
        return {table: None}
    return {
        table: SPLIT_NAMES[folded(part.name)] for part in split_folders(folder) if (table := find_table(part))
    }


def split_folders(folder: Path) -> list[Path]:
    """List the folders such as `train`, in this folder or in its `data`."""
    inside = sorted([*folder.glob("*"), *folder.glob("data/*")])
    return [part for part in inside if folded(part.name) in SPLIT_NAMES and part.is_dir()]


def find_table(folder: Path) -> Path | None:
    """Return the label table that lies directly in the folder, if there is one."""
    files = table_files(folder)
    # A table with the usual name counts even when it is broken, so that its fault is reported.
    usual = _named(files, LABELS)
    tables = (
        [path for path in usual if path.suffix.lower() in TABLE_SUFFIXES]
        or [path for path in files if holds_labels(path)]
        or usual[:1]
        or [path for path in _named(files, METADATA) if path.suffix.lower() == ".parquet"]
    )
    if len(tables) > 1:
        raise PaleotypeError(
            f"{folder} holds several label tables ({listed([path.name for path in tables])}). "
            "Give one of them in place of the folder, or keep only one."
        )
    return tables[0] if tables else None


def find_taxonomy(folder: Path) -> Path | None:
    """Return the taxonomy table that lies directly in the folder, if there is one."""
    found = _named(table_files(folder), TAXONOMY)
    if len(found) > 1:
        raise PaleotypeError(f"{folder} holds both {found[0].name} and {found[1].name}. Keep only one.")
    return found[0] if found else None


def table_files(folder: Path) -> list[Path]:
    """List the user's own files directly in the folder whose extension is that of a table."""
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in TABLE_SUFFIXES | UNREAD_SUFFIXES
        and not path.name.startswith((".", "~$"))
        and path.is_file()
        and not is_result(path)
    )


def is_result(table: Path) -> bool:
    """Tell whether paleotype wrote this table as a result, and not as part of a collection."""
    describes = table.stem.lower() in (LABELS, TAXONOMY)
    return not describes and OutputFolder(table.parent).is_unchanged(table.name)


def _named(files: list[Path], stem: str) -> list[Path]:
    return [path for path in files if path.stem.lower() == stem and path.suffix.lower() != ".txt"]
