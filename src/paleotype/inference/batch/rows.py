"""A page's row, as CSV or JSON Lines. A row says enough for a later run to go on from it."""

import csv
import json
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from paleotype.heads import HeadPrediction
from paleotype.inference import routes as routing
from paleotype.inference.prediction import Prediction
from paleotype.spreadsheet import cell_text, csv_line

ANSWER = ("path", "page", "status", "label", "confidence", "message", "second_label", "second_share")
SAFE = ("safe_label", "iso15924", "production")
ORIGIN = ("pages", "model", "file_stamp")
PLACE = ("book", "canvas", "canvas_label", "location")
CHECK = "row_check"  # a checksum of the rest of the row, by which a user's edit is seen
EDITED = "edited"  # in its place, once an edited row has been written anew
WHOLE_CHECK = re.compile(rf"c[0-9a-f]{{8}}|{EDITED}")
NUMBERS = {"page": int, "pages": int, "confidence": float, "second_share": float}
DECIMALS = 4

Fields = dict[str, Any]


@dataclass(frozen=True, slots=True)
class OutputRow:
    """A row as it is written, with the fields that a run looks at."""

    path: str
    page: int
    pages: int  # in the file
    status: str
    label: str | None
    model: str
    file_stamp: str
    line: str
    safe_label: str | None = None
    location: str = ""  # empty in a row of the first release, until its file has been found
    edited: bool = False  # by the user

    @classmethod
    def of(cls, fields: Mapping[str, Any], line: str, edited: bool = False) -> "OutputRow":
        """Pick the fields out of a row."""
        path, status, model, stamp, label, safe_label, location = (
            str(fields.get(key) or "")
            for key in ("path", "status", "model", "file_stamp", "label", "safe_label", "location")
        )
        page, pages = int(fields["page"]), int(fields["pages"])
        return cls(
            path, page, pages, status, label or None, model, stamp, line, safe_label or None, location, edited
        )


class ForeignRowError(Exception):
    """A line is not a row of `classify`. The argument is its number."""


def row_fields(
    prediction: Prediction, pages: int, model: str, file_stamp: str, **place: str | None
) -> Fields:
    """Give the fields of a page's row. `place` has those of `PLACE`."""
    heads = {name: answer_fields(own) for name, own in prediction.heads.items()}
    return {
        **{key: _rounded(getattr(prediction, key)) for key in (*ANSWER, *SAFE, "probabilities")},
        **({"heads": heads} if heads else {}),
        **dict(zip(ORIGIN, (pages, model, file_stamp), strict=True)),
        **{key: place.get(key) for key in PLACE},
    }


def answer_fields(answer: HeadPrediction) -> Fields:
    """Give the fields of a further head's answer."""
    return {key: _rounded(getattr(answer, key)) for key in ("label", "confidence", "probabilities")}


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: round(inner, DECIMALS) for name, inner in value.items()}
    return round(value, DECIMALS) if isinstance(value, float) else value


@dataclass(frozen=True)
class RowFormat(ABC):
    """Writes and reads the rows of one model."""

    classes: Sequence[str]
    heads: Sequence[str] = ()  # beside the label
    routes: routing.Routes | None = None

    @abstractmethod
    def header(self) -> str:
        """Give what comes before the rows."""

    @abstractmethod
    def parse(self, lines: Iterable[str]) -> Iterator[tuple[Fields, str]]:
        """Yield each row's fields and text, except a last row that an interruption cut short."""

    @abstractmethod
    def _around_check(self, fields: Fields) -> tuple[str, str]:
        """Give a row's text before and after its checksum."""

    def row(self, fields: Fields, edited: bool = False) -> OutputRow:
        """Write a row. Its OCR model comes from the routes, unless the user's own choice is there."""
        fields = {key: value for key, value in fields.items() if key != CHECK}
        if not (edited and routing.COLUMN in fields):
            fields.pop(routing.COLUMN, None)
            fields |= self.routed(fields)
        before, after = self._around_check(fields)
        before = before.encode(errors="backslashreplace").decode()
        return OutputRow.of(fields, f"{before}{EDITED if edited else _checksum(before)}{after}\n", edited)

    def routed(self, fields: Fields) -> Fields:
        """Give the field that the routes add to a row, if there are routes."""
        if self.routes is None:
            return {}
        is_read = fields["status"] != "unreadable"
        return {routing.COLUMN: self.routes.pick(fields.get("safe_label")) if is_read else None}

    def fields(self, row: OutputRow) -> Fields:
        """Read all the fields of a row that this format wrote."""
        return next(self.parse(filter(None, [self.header(), row.line])))[0]

    def prediction(self, row: OutputRow) -> Prediction:
        """Give the answer that a row holds, without its further heads."""
        fields = self.fields(row)
        return Prediction(**{key: fields[key] for key in (*ANSWER, *SAFE, "probabilities") if key in fields})


def is_intact(fields: Fields, line: str) -> bool:
    """Tell whether a row's checksum fits the rest of it."""
    before, check, after = line.rpartition(str(fields[CHECK]) or EDITED)
    return check == _checksum(before) and after.strip() in ("", '"}')


def _checksum(text: str) -> str:
    return f"c{zlib.crc32(text.encode()):08x}"  # the letter keeps a spreadsheet from taking it for a number


class CsvRows(RowFormat):
    """One line of cells a page, with a column for each class."""

    @cached_property
    def _leading(self) -> tuple[str, ...]:
        return *ANSWER, *SAFE, *([routing.COLUMN] if self.routes else [])

    @cached_property
    def _middle(self) -> list[str]:
        others = (f"{head}{end}" for head in self.heads for end in ("", "_confidence"))
        return [*(f"p_{name}" for name in self.classes), *others]

    @cached_property
    def _header(self) -> str:
        return csv_line([*self._leading, *self._middle, *ORIGIN, *PLACE, CHECK])

    def header(self) -> str:
        return self._header

    def _around_check(self, fields: Fields) -> tuple[str, str]:
        answers = (fields.get("heads", {}).get(head, {}) for head in self.heads)
        cells = [
            *map(fields.get, self._leading),
            *map(fields["probabilities"].get, self.classes),
            *(answer.get(key) for answer in answers for key in ("label", "confidence")),
            *map(fields.get, (*ORIGIN, *PLACE)),
        ]
        return csv_line(cells)[:-1] + ",", ""

    def parse(self, lines: Iterable[str]) -> Iterator[tuple[Fields, str]]:
        number, columns = 1, None
        try:
            for number, record in _records(lines):  # noqa: B007
                if columns is None:
                    columns = _Columns(record)
                elif record.strip() and _is_whole(record, columns):
                    yield columns.fields(record), record
                    # Only now, so that the reader can first tell a row of another model.
                    if columns.middle != self._middle:
                        raise ForeignRowError(1)
        except (ValueError, csv.Error) as error:
            raise ForeignRowError(number) from error


class _Columns:
    """Those of an existing file, which the first release or a run with other options may have written."""

    def __init__(self, header: str) -> None:
        names = next(csv.reader([header]))
        self.count, self.is_checked = len(names), names[-1:] == [CHECK]
        self.leading = [*ANSWER, *(SAFE if self.is_checked else ())]
        if self.is_checked and names[len(self.leading) :][:1] == [routing.COLUMN]:
            self.leading.append(routing.COLUMN)
        self.trailing = [*ORIGIN, *((*PLACE, CHECK) if self.is_checked else ())]
        self.middle = names[len(self.leading) : -len(self.trailing)]
        first_head = next((n for n, name in enumerate(self.middle) if not name.startswith("p_")), None)
        self.classes = [name.removeprefix("p_") for name in self.middle[:first_head]]
        self.heads = self.middle[len(self.classes) :: 2]
        others = (f"{head}{end}" for head in self.heads for end in ("", "_confidence"))
        if names != [*self.leading, *self.middle[:first_head], *others, *self.trailing]:
            raise ValueError("another header")

    def fields(self, record: str) -> Fields:
        cells = next(csv.reader([record], strict=True))
        if len(cells) != self.count:
            raise ValueError("another number of cells")
        middle = cells[len(self.leading) : -len(self.trailing)]
        named = zip(
            self.leading + self.trailing,
            cells[: len(self.leading)] + cells[-len(self.trailing) :],
            strict=True,
        )
        fields: Fields = {name: NUMBERS.get(name, cell_text)(cell) if cell else None for name, cell in named}
        fields["probabilities"] = {
            name: float(cell) for name, cell in zip(self.classes, middle, strict=False) if cell
        }
        others = middle[len(self.classes) :]
        fields["heads"] = {
            head: {"label": cell_text(label), "confidence": float(confidence) if confidence else None}
            for head, label, confidence in zip(self.heads, others[::2], others[1::2], strict=True)
        }
        if not (fields["page"] and fields["pages"]):
            raise ValueError("no page")
        return fields


def _is_whole(record: str, columns: _Columns) -> bool:
    if record.count('"') % 2:
        if record.count("\n") > 1 and re.search(rf",({WHOLE_CHECK.pattern})\r?$", record, re.MULTILINE):
            raise ValueError("a stray quote, with whole rows after it")
        return False
    # An editor may take the line break off the last row.
    return record.endswith("\n") or bool(
        columns.is_checked and WHOLE_CHECK.fullmatch(record.rpartition(",")[2])
    )


def _records(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each record's own text, which a line break in a quoted name spreads over several lines."""
    numbered = enumerate(lines, 1)
    for number, record in numbered:
        while record.count('"') % 2 and (more := next(numbered, None)):
            record += more[1]
            if len(record) > csv.field_size_limit():
                raise ForeignRowError(number)
        yield number, record


class JsonRows(RowFormat):
    """One JSON object a page."""

    OPENING = '{"path": "'
    ORDER = (*ANSWER, *SAFE, routing.COLUMN, "probabilities", "heads", *ORIGIN, *PLACE)

    def header(self) -> str:
        return ""

    def _around_check(self, fields: Fields) -> tuple[str, str]:
        ordered = {key: fields[key] for key in self.ORDER if key in fields} | fields
        return f'{json.dumps(ordered, ensure_ascii=False)[:-1]}, "{CHECK}": "', '"}'

    def parse(self, lines: Iterable[str]) -> Iterator[tuple[Fields, str]]:
        for number, line in enumerate(lines, 1):
            try:
                fields = json.loads(line)
            except json.JSONDecodeError as error:
                began_as_ours = self.OPENING.startswith(line[: len(self.OPENING)])
                is_cut = not line.endswith("\n") and (number > 1 or began_as_ours)
                if line.strip() and not is_cut:
                    raise ForeignRowError(number) from error
                continue
            if not (
                isinstance(fields, dict)
                and {"path", "status", "label", *ORIGIN} <= fields.keys()
                and all(isinstance(fields.get(key), int) for key in ("page", "pages"))
                and isinstance(fields.get("probabilities"), dict)
            ):
                raise ForeignRowError(number)
            yield fields, line


def row_format(
    name: str, classes: Sequence[str], heads: Sequence[str] = (), routes: routing.Routes | None = None
) -> RowFormat:
    """Give the format `csv` or `jsonl`, for a model with these classes and further heads."""
    return (JsonRows if name == "jsonl" else CsvRows)(classes, heads, routes)
