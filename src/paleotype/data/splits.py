"""Splits and folds that keep each book, and each set of near-duplicates, on one side.

Only the labels that a book holds and a seeded hash of its name decide where it goes, never its
number of pages, so adding pages to a book moves no book.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from paleotype.config.schema import SplitConfig
from paleotype.console import counted, listed
from paleotype.data.collection import Collection, Item, Split
from paleotype.data.groups import components
from paleotype.data.paths import folded
from paleotype.data.tables import column_key, column_value
from paleotype.errors import PaleotypeError
from paleotype.files import value_digest

Unit = Callable[[Item], str]  # names what must stay together


def split_collection(collection: Collection, config: SplitConfig, seed: int) -> Collection:
    """Give each item a split. One that the user gave is kept, and what it lacks is cut from `train`."""
    if config.validation + config.test >= 1:
        raise PaleotypeError("split.validation and split.test leave nothing to train on. Lower one of them.")
    unit = _unit(config)
    items = _fill_gaps(collection.items)
    given = {item.split for item in items}
    if "train" not in given:
        raise PaleotypeError(f"The split of {collection.name} has no `train` pages. Mark some, or remove it.")
    shares: dict[Split, float] = {"test": config.test, "val": config.validation}
    wanted = {split: share for split, share in shares.items() if split not in given}
    # Such as those of a merged collection that had no split, beside one that had.
    apart = _classes_without_split(collection.items) if wanted != shares else set()
    cut = {
        alone: iter(_cut_from_training([i for i in items if (i.label in apart) == alone], unit, own, seed))
        for alone, own in ((False, wanted), (True, shares))
    }
    result = collection.having(next(cut[item.label in apart]) for item in items)
    return _with_notes(result, split_notes(collection, result, config))


def fold_collection(
    collection: Collection, folds: int, config: SplitConfig, seed: int, column: str | None = None
) -> list[Collection]:
    """Make one collection for each fold, in which that fold is `test`. A given split is set aside.

    With `column`, each value of that column of the label table is held out whole, as are books and
    near-duplicates. Validation pages are cut from the rest in the usual way.
    """
    if folds < 2:
        raise PaleotypeError("Cross-validation needs at least 2 folds.")
    if config.validation >= 1:
        raise PaleotypeError("split.validation leaves nothing to train on. Lower it.")
    if column and column_key(column) == "book":
        config, column = replace(config, by="book"), None
    unit = _column_unit(collection, column) if column else _unit(config)
    noun = column or config.by
    fold_of = _deal(_units_by_class(collection.items, unit, seed), folds)
    if len(fold_of) < folds:
        raise PaleotypeError(
            f"{collection.name} has {counted(len(fold_of), noun)} that can be held out, too few for {folds} "
            f"folds. Ask for fewer folds, or add more."
        )
    tested = collection.having(item for item in collection.items if unit(item) in fold_of)
    notes = list(
        _column_notes(collection, tested, column)
        if column
        else fold_notes(collection, {item.label for item in tested.items}, config)
    )
    result = []
    for fold in range(folds):
        items = [
            replace(item, split="test" if fold_of.get(unit(item)) == fold else "train")
            for item in collection.items
        ]
        items = _cut_from_training(items, _unit(config), {"val": config.validation}, seed, salt=fold)
        result.append(_with_notes(collection.having(items), notes))
    return result


def _unit(config: SplitConfig) -> Unit:
    return (lambda item: item.group) if config.by == "book" else (lambda item: f"{item.name} {item.page}")


def _column_unit(collection: Collection, column: str) -> Unit:
    """Values that share a book or a near-duplicate go together. A page with no value goes by its book."""
    values = [(item.group, column_value(item, column)) for item in collection.items]
    if not any(value for _, value in values):
        names = sorted({name for item in collection.items for name, value in item.columns.items() if value})
        raise PaleotypeError(
            f"{collection.name} has no values in a column {column!r} to fold by. "
            f"Add it to the label table, or choose from {listed(['book', *names], 20)}."
        )
    # The 0 and 1 keep the two kinds of name apart, and make a value lead its component.
    leader = components((f"0{folded(value)}", f"1{group}") for group, value in values if value)
    return lambda item: leader.get(f"1{item.group}", f"1{item.group}")


def _column_notes(collection: Collection, tested: Collection, column: str) -> Iterator[str]:
    yield f"Each {column} was held out whole."
    if empty := sum(not column_value(item, column) for item in collection.items):
        yield f"No {column} for {counted(empty, 'page')}: such pages were held out by book."
    if kept := len(collection) - len(tested):
        yield f"Trained on in every fold, being from a class's only {column}: {counted(kept, 'page')}."
    if untested := sorted(set(collection.classes) - set(tested.classes)):
        yield f"Trained on but not measurable, having no {column} to hold out: {listed(untested, 20)}."


def _with_notes(collection: Collection, notes: Iterable[str]) -> Collection:
    return replace(collection, notes=tuple(dict.fromkeys([*collection.notes, *notes])))


def _classes_without_split(items: Sequence[Item]) -> set[str]:
    """None at all if one of them shares a book with a class that has a split."""
    apart = {item.label for item in items} - {item.label for item in items if item.split}
    others = {item.group for item in items if item.label not in apart}
    return set() if any(item.group in others for item in items if item.label in apart) else apart


def _fill_gaps(items: Sequence[Item]) -> list[Item]:
    """A page with no split goes where the rest of its book is, and otherwise to `train`."""
    placed = {item.group: item.split for item in items if item.split}
    return [replace(item, split=item.split or placed.get(item.group, "train")) for item in items]


def _units_by_class(items: Iterable[Item], unit: Unit, seed: object) -> list[list[str]]:
    """Each class's books in seeded order. Rare classes come first, as they have the least choice."""
    units = defaultdict(set)
    for item in items:
        units[item.label].add(unit(item))
    return [
        sorted(units[label], key=lambda name: value_digest([seed, name]))
        for label in sorted(units, key=lambda label: (len(units[label]), label))
    ]


def _cut_from_training(
    items: Sequence[Item], unit: Unit, shares: dict[Split, float], seed: int, salt: int | None = None
) -> list[Item]:
    training = [item for item in items if item.split == "train"]
    split_of = _cut(_units_by_class(training, unit, seed if salt is None else [seed, salt]), shares)
    return [replace(item, split=split_of[unit(item)]) if item.split == "train" else item for item in items]


def _cut(classes: list[list[str]], shares: dict[Split, float]) -> dict[str, Split]:
    split_of: dict[str, Split] = {}
    # Every class keeps a book to train on, whatever other classes share that book.
    for books in classes:
        if not any(book in split_of for book in books):
            split_of[books[-1]] = "train"
    for books in classes:
        free = (book for book in books if book not in split_of)
        for split, share in shares.items():
            quota = max(1, int(share * len(books) + 0.5)) if share else 0
            missing = quota - sum(split_of.get(book) == split for book in books)
            split_of.update({book: split for _, book in zip(range(missing), free, strict=False)})
        split_of.update(dict.fromkeys(free, "train"))
    return split_of


def _deal(classes: list[list[str]], folds: int) -> dict[str, int]:
    """Each book goes to the fold with the fewest of its class, and then with the fewest in all."""
    only_books = {books[0] for books in classes if len(books) == 1}  # trained on in every fold
    fold_of: dict[str, int] = {}
    in_all: Counter[int] = Counter()
    for books in classes:
        of_class = Counter(fold_of[book] for book in books if book in fold_of)
        for book in books:
            if book not in fold_of and book not in only_books:
                fold_of[book] = fold = min((of_class[k], in_all[k], k) for k in range(folds))[-1]
                of_class[fold] += 1
                in_all[fold] += 1
    return fold_of


def split_notes(given: Collection, result: Collection, config: SplitConfig) -> Iterator[str]:
    """Yield what a reader of any score should know about the split that `given` got."""
    unplaced = sum(item.split is None for item in given.items)
    if unplaced == len(given):
        yield from _random_split_note(config)
    else:
        yield from leak_notes(result)
        if unplaced:
            yield (
                f"Pages with no split went with their book, or else to training: {unplaced:,}. "
                "A class with no split at all was split in the usual shares."
            )
    if untrained := set(result.classes) - set(result.part("train").classes):
        yield f"No training pages, so never answered: {listed(sorted(untrained))}."
    if config.test or result.part("test").items:
        yield from _unmeasurable_notes(result, set(result.part("test").classes))


def fold_notes(collection: Collection, tested: set[str], config: SplitConfig) -> list[str]:
    """List what a reader of any score should know about folds that test only these classes."""
    return [*_random_split_note(config), *_unmeasurable_notes(collection, tested)]


def leak_notes(collection: Collection) -> Iterator[str]:
    """Yield a note on the books, and one on the near-duplicates, that the user's split puts on two sides."""
    remedy = "so the score may be optimistic. Remove the split, and paleotype makes one without leaks."
    if books := crossing(collection.items, lambda item: item.book):
        yield f"The given split puts {counted(len(books), 'book')} on two sides ({listed(books)}), {remedy}"
    tied = [item for item in collection.items if item.book not in books]
    if parted := crossing(tied, lambda item: item.duplicate_group):
        yield (
            f"The given split parts near-duplicates, or books that share them, in "
            f"{counted(len(parted), 'case')} (`paleotype audit` shows them), {remedy}"
        )


def crossing(items: Iterable[Item], name_of: Callable[[Item], str | None]) -> list[str]:
    """List the names, such as those of books, that occur in more than one split."""
    splits = defaultdict(set)
    for item in items:
        if (name := name_of(item)) and item.split:
            splits[name].add(item.split)
    return sorted(name for name, found in splits.items() if len(found) > 1)


def _random_split_note(config: SplitConfig) -> Iterator[str]:
    if config.by == "page":
        yield (
            "Pages were split at random, so one book, or two copies of one page, can be on both sides: "
            "the score is optimistic for a new book."
        )


def _unmeasurable_notes(collection: Collection, tested: set[str]) -> Iterator[str]:
    groups, books = defaultdict(set), defaultdict(set)
    for item in collection.items:
        groups[item.label].add(item.group)
        books[item.label].add(item.book)
    untested = sorted(set(groups) - tested)
    by_cause = defaultdict(list)
    for label in untested:
        if len(groups[label]) > 1:
            cause = "no test pages"
        elif len(books[label]) > 1:
            cause = "only books that share pages and so count as one"
        else:
            cause = "only one book" if all(books[label]) else "only one page, or copies of it"
        by_cause[cause].append(label)
    for cause, labels in by_cause.items():
        yield f"Trained on but not measurable, having {cause}: {listed(labels, 20)}."
