"""Several collections as one: with a prefix to the classes of each, or sharing their class names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from paleotype.data.collection import LABEL, PREFIX_END, Collection, Item
from paleotype.data.paths import require_one_spelling
from paleotype.errors import PaleotypeError
from paleotype.taxonomy import Node


def merged(collections: Mapping[str, Collection]) -> Collection:
    """Join collections, naming the classes of each `PREFIX/CLASS` by its key."""
    return _joined({prefix: _with_prefix(each, prefix) for prefix, each in collections.items()})


def merged_without_prefixes(collections: Sequence[Collection]) -> Collection:
    """Join collections so that classes of the same name become one class."""
    if not collections:
        raise PaleotypeError("No collection was given. Give a folder of class folders, or a label table.")
    if len(collections) == 1:
        return collections[0]
    named: dict[str, Collection] = {}
    for number, each in enumerate(collections, 1):
        named[f"{each.name}-{number}" if each.name in named else each.name] = each
    require_one_spelling(
        "label", ((label, name) for name, each in named.items() for label in each.classes), "the collections"
    )
    return _joined(named)


def in_terms_of(collection: Collection, classes: Sequence[str]) -> Collection:
    """Give the labels the prefix that a model of merged collections has for them, if it plainly has one."""
    own, known = collection.classes, set(classes)
    prefixes = {name.partition(PREFIX_END)[0] for name in classes}
    matches = {prefix: sum(f"{prefix}{PREFIX_END}{label}" in known for label in own) for prefix in prefixes}
    best = [prefix for prefix in prefixes if matches[prefix] == max(matches.values())]
    if known.intersection(own) or len(best) > 1 or 2 * matches[best[0]] <= len(own):
        return collection
    note = f"The labels were given the prefix {best[0]}{PREFIX_END}, as in the model."
    return replace(_with_prefix(collection, best[0]), notes=(*collection.notes, note))


def _joined(collections: Mapping[str, Collection]) -> Collection:
    """Books keep their names, since two collections may hold pages of the same one."""
    items = tuple(
        replace(item, name=f"{name}/{item.name}")
        for name in sorted(collections)
        for item in collections[name].items
    )
    require_one_spelling(
        "book",
        ((item.book, name) for name, each in collections.items() for item in each.items if item.book),
        "the collections",
    )
    notes = dict.fromkeys(note for each in collections.values() for note in each.notes)
    taxonomy = _joined_taxonomy((name, collections[name]) for name in sorted(collections))
    if taxonomy:  # the classes of a collection that has none stand alone at the top
        classes = sorted({label for item in items for label in item.weights})
        taxonomy |= {label: Node(label) for label in classes if label not in taxonomy}
    return Collection("-and-".join(sorted(collections)), items, tuple(notes), tuple(taxonomy.values()))


def _joined_taxonomy(collections: Iterable[tuple[str, Collection]]) -> dict[str, Node]:
    found: dict[str, tuple[Node, str]] = {}
    for name, collection in collections:
        for node in collection.taxonomy:
            earlier, earlier_name = found.setdefault(node.name, (node, name))
            if earlier != node:
                raise PaleotypeError(
                    f"The taxonomies of {earlier_name} and {name} have different rows for {node.name!r}. "
                    "Make them agree, or give the collections prefixes."
                )
    return {name: node for name, (node, _) in found.items()}


def _with_prefix(collection: Collection, prefix: str) -> Collection:
    start = f"{prefix}{PREFIX_END}"
    taxonomy = tuple(
        replace(node, name=start + node.name, parent=node.parent and start + node.parent)
        for node in collection.taxonomy
    )
    items = tuple(_prefixed(item, start) for item in collection.items)
    return replace(collection, items=items, taxonomy=taxonomy)


def _prefixed(item: Item, start: str) -> Item:
    weights = {start + name: weight for name, weight in item.weights.items()}
    targets = {**item.targets, LABEL: weights} if item.is_mixed else item.targets
    return replace(item, label=start + item.label, targets=targets)
