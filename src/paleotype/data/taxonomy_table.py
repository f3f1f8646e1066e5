"""The `taxonomy.csv` beside a collection's labels: each class or group, and the group that it is in."""

from collections.abc import Iterable
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from paleotype.console import counted, listed
from paleotype.data.collection import Collection
from paleotype.data.paths import spelling
from paleotype.data.tables import column_key, read_named
from paleotype.errors import PaleotypeError
from paleotype.taxonomy import Node

COLUMNS = ("name", "parent", "iso15924", "production")
MOST_LEVELS = 50


def read_taxonomy(table: Path, encoding: str | None = None) -> tuple[Node, ...]:
    """Read a table with the columns name and parent, and perhaps iso15924 and production.

    The nodes keep the order of the rows. Raises unless they form a tree.
    """
    (_, header), rows = read_named(
        table, _is_header, "a name and a parent column. Start it with `name,parent`", encoding
    )
    keys = [column_key(name) for name in header]
    nodes: dict[int, Node] = {}
    first_lines: dict[str, int] = {}
    for line, cells in rows:
        name, parent, script, production = (
            " ".join(cells[keys.index(column)].split()) if column in keys else "" for column in COLUMNS
        )
        if not name:
            raise PaleotypeError(f"{table.name} line {line} has no name. Add it, or remove the row.")
        if script and not (len(script) == 4 and script.isascii() and script.isalpha()):
            raise PaleotypeError(
                f"{table.name} line {line} has {script!r} under iso15924. "
                "Give a code of four letters, such as Latn, or nothing."
            )
        node = Node(name, parent or None, script.title() or None, production.lower() or None)
        first = first_lines.setdefault(spelling(name), line)
        if nodes.setdefault(first, node) != node:
            raise PaleotypeError(
                f"{table.name} lists {name!r} twice, on lines {first} and {line}. Keep one of the two rows."
            )
    names = {node.name for node in nodes.values()}
    for line, node in nodes.items():
        if node.parent and node.parent not in names:
            raise PaleotypeError(
                f"{table.name} line {line} gives {node.name!r} the parent {node.parent!r}, which has no row "
                f"of its own{_near_miss(node.parent, names)}. Add that row, or correct the name."
            )
    _require_tree(nodes.values(), table.name)
    return tuple(nodes.values())


def with_taxonomy(collection: Collection, table: Path, encoding: str | None = None) -> Collection:
    """Give the collection the taxonomy in this table, which must list each of its classes."""
    nodes = read_taxonomy(table, encoding)
    names = {node.name for node in nodes}
    if lacking := [label for label in collection.classes if label not in names]:
        raise PaleotypeError(
            f"{table.name} lacks {counted(len(lacking), 'class')} of {collection.name}: "
            f"{listed([f'{label!r}{_near_miss(label, names)}' for label in lacking], 10)}. "
            "Give each a row. Its parent may be empty."
        )
    return replace(collection, taxonomy=nodes)


def _is_header(cells: list[str]) -> bool:
    return {"name", "parent"} <= set(map(column_key, cells))


def _near_miss(name: str, names: set[str]) -> str:
    alike = [other for other in names if spelling(other) == spelling(name)]
    return f" (there is {alike[0]!r})" if alike else ""


def _require_tree(nodes: Iterable[Node], source: str) -> None:
    parents = {node.name: [node.parent] if node.parent else [] for node in nodes}
    levels: dict[str, int] = {}
    try:
        for name in TopologicalSorter(parents).static_order():
            levels[name] = 1 + sum(levels[parent] for parent in parents[name])
    except CycleError as error:
        raise PaleotypeError(
            f"In {source}, the parents go round in a cycle: {' > '.join(error.args[1])}. "
            "Give one of these another parent, or none."
        ) from None
    if max(levels.values(), default=0) > MOST_LEVELS:
        raise PaleotypeError(f"{source} is more than {MOST_LEVELS} levels deep. Remove some of the levels.")
