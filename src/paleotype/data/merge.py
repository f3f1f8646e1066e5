"""Several collections as one, each with a prefix to its classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from paleotype.data.collection import LABEL, PREFIX_END, Collection, Item


def merged(collections: Mapping[str, Collection]) -> Collection:
    """By prefix. Books keep their names, since two collections may hold pages of the same one."""
    items = [
        replace(_prefixed(item, prefix), name=f"{prefix}/{item.name}")
        for prefix, collection in sorted(collections.items())
        for item in collection.items
    ]
    notes = dict.fromkeys(note for collection in collections.values() for note in collection.notes)
    return Collection("-and-".join(sorted(collections)), tuple(items), tuple(notes))


def in_terms_of(collection: Collection, classes: Sequence[str]) -> Collection:
    """With the prefix that a model of merged collections has for this one, if it plainly has one."""
    own, known = collection.classes, set(classes)
    prefixes = {name.partition(PREFIX_END)[0] for name in classes}
    matches = {prefix: sum(f"{prefix}{PREFIX_END}{label}" in known for label in own) for prefix in prefixes}
    best = [prefix for prefix in prefixes if matches[prefix] == max(matches.values())]
    if known.intersection(own) or len(best) > 1 or 2 * matches[best[0]] <= len(own):
        return collection
    items = tuple(_prefixed(item, best[0]) for item in collection.items)
    note = f"The labels were given the prefix {best[0]}{PREFIX_END}, as in the model."
    return Collection(collection.name, items, (*collection.notes, note))


def _prefixed(item: Item, prefix: str) -> Item:
    weights = {f"{prefix}{PREFIX_END}{name}": weight for name, weight in item.weights.items()}
    targets = {**item.targets, LABEL: weights} if item.is_mixed else item.targets
    return replace(item, label=f"{prefix}{PREFIX_END}{item.label}", targets=targets)
