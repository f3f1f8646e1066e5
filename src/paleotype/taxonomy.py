"""A taxonomy: the tree of names above a model's classes, such as latin > latin-hand > gothic > textualis."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Level = Literal["route", "family", "class"]
LEVELS: tuple[Level, ...] = ("route", "family", "class")
OTHER_BRANCHES = ""  # the branch that all small ones share
UNWRITTEN = "Zxxx"  # the ISO 15924 code of pictures, bindings and blank leaves


@dataclass(frozen=True)
class Node:
    """One name in the tree."""

    name: str
    parent: str | None = None
    iso15924: str | None = None  # the writing system's code, such as Latn or Latf
    production: str | None = None  # such as handwritten, printed or typewritten


class Taxonomy:
    """A tree of names. A name that it does not list stands alone at the top."""

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self.nodes = {node.name: node for node in nodes}
        self._children: dict[str | None, list[str]] = defaultdict(list)
        for node in self.nodes.values():
            self._children[node.parent].append(node.name)
        self._routes = {
            name: next(filter(self._can_be_route, self.lineage(name)), None) for name in self.nodes
        }

    def __bool__(self) -> bool:
        return bool(self.nodes)

    def __getitem__(self, name: str) -> Node:
        return self.nodes.get(name) or Node(name)

    def lineage(self, name: str) -> list[str]:
        """List the names from the top of the tree down to this one."""
        parent = self[name].parent
        return [*self.lineage(parent), name] if parent else [name]

    def covers(self, ancestor: str | None, name: str) -> bool:
        """Tell whether `name` is `ancestor` or lies below it."""
        return ancestor in self.lineage(name)

    def siblings(self, name: str) -> list[str]:
        """List the other names that have this one's parent."""
        return [other for other in self._children.get(self[name].parent, ()) if other != name]

    def is_writing(self, name: str) -> bool:
        """Tell a script from a picture, a binding or a blank leaf."""
        return self[name].iso15924 != UNWRITTEN

    def route(self, name: str) -> str | None:
        """Return the name at or above this one that picks an OCR model; None if this one is too coarse.

        A route is the highest name that has only classes below it, or below which the writing system
        and the production no longer change.
        """
        return self._routes.get(name, name)

    def level(self, name: str) -> Level:
        """Tell whether a name is a route (or above one), a class, or a family between the two."""
        if self.route(name) in (None, name):
            return "route"
        return "family" if self._children.get(name) else "class"

    def name_at(self, level: Level, name: str) -> str | None:
        """Return the route, the widest family or the class that this name lies in, if it has one."""
        if level == "route":
            return self.route(name)
        if level == "class":
            return None if self._children.get(name) else name
        return next((above for above in self.lineage(name) if self.level(above) == "family"), None)

    def branch(self, name: str) -> str:
        """Return the part of the tree that keeps its promise of precision by itself.

        A writing system with several routes has such a part for each group just below it, as Latin has
        hands and print. Everything else shares `OTHER_BRANCHES`.
        """
        top, *below = self.lineage(name)
        return (
            below[0] if below and self.route(top) is None and self._children.get(below[0]) else OTHER_BRANCHES
        )

    def _can_be_route(self, name: str) -> bool:
        below = self._descendants(name)
        kinds = {(self[other].iso15924, self[other].production) for other in below}
        return len(below) == len(self._children.get(name, ())) or len(kinds) == 1

    def _descendants(self, name: str) -> list[str]:
        return [each for child in self._children.get(name, ()) for each in (child, *self._descendants(child))]
