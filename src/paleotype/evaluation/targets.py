"""The heads that a config asks of a collection, and what each page should get from each."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from paleotype.config.loading import table_path
from paleotype.config.schema import HeadConfig, ModelConfig
from paleotype.console import listed
from paleotype.data.class_table import read_class_table, targets_by_class
from paleotype.data.collection import Item
from paleotype.data.paths import folded, spelling
from paleotype.errors import PaleotypeError
from paleotype.heads import HEADS, Head, WeightedHead
from paleotype.inference.batch.rows import ANSWER, CHECK, ORIGIN, PLACE, SAFE
from paleotype.inference.model_file import EMBEDDING, INPUT, LABEL, ORIENTATION, ORIENTATIONS

RESERVED = {
    ORIENTATION,
    EMBEDDING,
    INPUT,
    *ANSWER,
    *ORIGIN,
    *SAFE,
    *PLACE,
    CHECK,
    "ocr_model",
    "book",
    "split",
}


def heads_for(config: ModelConfig, classes: list[str], items: Sequence[Item] = ()) -> list[Head]:
    """List the heads of a model of this config. `items` are its training pages."""
    weighted = not config.classifier and any(item.is_mixed for item in items)
    heads = [(WeightedHead if weighted else Head)(LABEL, classes)]
    for name, head in config.heads.items():
        if name in RESERVED or not re.fullmatch(r"(?!p_)\w[\w -]*(?<!_confidence)", name):
            raise PaleotypeError(f"A head cannot be named {name!r}. Rename it, and its column.")
        heads.append(_table_head(name, head, classes) if head.table else _column_head(name, head, items))
    return [*heads, Head(ORIENTATION, list(ORIENTATIONS))] if config.has_orientation_head else heads


def with_targets(items: Sequence[Item], heads: Sequence[Head]) -> list[Item]:
    """Give each page its targets. An empty cell, or a class whose row is missing or all zeros, gives none."""
    others = [head for head in heads if head.name not in (LABEL, ORIENTATION)]
    if not others:
        return list(items)
    targets = [dict(item.targets) for item in items]
    for head in others:
        by_class = targets_by_class(head.table, {item.label for item in items}) if head.table else {}
        known = {spelling(name): name for name in head.classes}
        for item, own in zip(items, targets, strict=True):
            wanted = dict.fromkeys(by_class.get(item.label, ()), 1.0) if head.table else _cell(item, head)
            if wanted:
                own[head.name] = {known.get(spelling(name), name): wanted[name] for name in wanted}
    return [replace(item, targets=own) for item, own in zip(items, targets, strict=True)]


def _table_head(name: str, head: HeadConfig, classes: list[str]) -> Head:
    table = read_class_table(table_path(name, head))
    if not targets_by_class(table.rows, classes):
        raise PaleotypeError(
            f"{head.table} has targets for none of the classes ({listed(classes)}). Name its rows so."
        )
    return HEADS[head.kind](name, table.targets, table.rows)


def _column_head(name: str, config: HeadConfig, items: Iterable[Item]) -> Head:
    head = HEADS[config.kind](name, [])
    values = sorted({value for item in items for value in _cell(item, head)}, reverse=True)
    classes = sorted({spelling(value): value for value in values}.values())
    if len(classes) < 2:
        found = f"has only the value {classes[0]!r}" if classes else "is missing or empty"
        raise PaleotypeError(
            f"The column `{name}` {found} for the training pages. Fill it in a label table, "
            f"or take the head out with heads.{name}=null."
        )
    return replace(head, classes=classes)


def _cell(item: Item, head: Head) -> dict[str, float]:
    cell = item.columns.get(head.name)
    if cell is None:
        cell = next((item.columns[name] for name in item.columns if folded(name) == folded(head.name)), "")
    return head.targets(cell, f"The column `{head.name}` of {item.name}") if cell else {}
