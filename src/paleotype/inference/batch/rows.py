"""A page's row, as CSV or JSON Lines. A row says enough for a later run to go on from it."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from paleotype.inference.model_file import Head
from paleotype.inference.prediction import HeadPrediction, Prediction
from paleotype.spreadsheet import cell_text, csv_line

ANSWER = ("path", "page", "status", "label", "confidence", "message", "second_label", "second_share")
ORIGIN = ("pages", "model", "file_stamp")
DECIMALS = 4


@dataclass(frozen=True, slots=True)
class OutputRow:
    path: str
    page: int
    pages: int  # in the file
    status: str
    label: str | None
    model: str
    file_stamp: str
    line: str  # as written

    @classmethod
    def of(cls, fields: Mapping[str, Any], line: str) -> "OutputRow":
        path, status, model, stamp = (str(fields[key]) for key in ("path", "status", "model", "file_stamp"))
        label = fields["label"] or None
        return cls(path, int(fields["page"]), int(fields["pages"]), status, label, model, stamp, line)


class ForeignRowError(Exception):
    """Its argument is the number of the line."""


class RowFormat(Protocol):
    def header(self) -> str: ...

    def line(self, fields: Mapping[str, Any]) -> str: ...

    def parse(self, lines: Iterable[str]) -> Iterator[OutputRow]:
        """Leaves out a last row that an interruption cut short."""


def row_fields(prediction: Prediction, pages: int, model: str, file_stamp: str) -> dict[str, Any]:
    answer = {key: _rounded(getattr(prediction, key)) for key in ANSWER}
    heads = {name: answer_fields(own) for name, own in prediction.heads.items()}
    return {
        **answer,
        "probabilities": _rounded(prediction.probabilities),
        **({"heads": heads} if heads else {}),
        "pages": pages,
        "model": model,
        "file_stamp": file_stamp,
    }


def answer_fields(answer: HeadPrediction) -> dict[str, Any]:
    return {key: _rounded(getattr(answer, key)) for key in ("label", "confidence", "probabilities")}


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: round(inner, DECIMALS) for name, inner in value.items()}
    return round(value, DECIMALS) if isinstance(value, float) else value


@dataclass(frozen=True)
class CsvRows:
    classes: Sequence[str]
    heads: Sequence[Head] = ()  # beside the label

    def header(self) -> str:
        others = (f"{head.name}{end}" for head in self.heads for end in ("", "_confidence"))
        return csv_line([*ANSWER, *(f"p_{name}" for name in self.classes), *others, *ORIGIN])

    def line(self, fields: Mapping[str, Any]) -> str:
        probabilities = map(fields["probabilities"].get, self.classes)
        answers = (fields.get("heads", {}).get(head.name, {}) for head in self.heads)
        others = (answer.get(key) for answer in answers for key in ("label", "confidence"))
        return csv_line([*map(fields.get, ANSWER), *probabilities, *others, *map(fields.get, ORIGIN)])

    def parse(self, lines: Iterable[str]) -> Iterator[OutputRow]:
        records = _records(lines)
        number, header = 1, None
        try:
            for number, record in records:  # noqa: B007
                if header is None:
                    header = _our_header(record)
                elif record.endswith("\n") and record.count('"') % 2 == 0:
                    cells = map(cell_text, next(csv.reader([record], strict=True)))
                    yield OutputRow.of(dict(zip(header, cells, strict=True)), record)
        except (ValueError, csv.Error) as error:
            raise ForeignRowError(number) from error


def _records(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each record's own text, which a line break in a quoted name spreads over several lines."""
    numbered = enumerate(lines, 1)
    for number, record in numbered:
        while record.count('"') % 2 and (more := next(numbered, None)):
            record += more[1]
            if len(record) > csv.field_size_limit():
                raise ForeignRowError(number)
        yield number, record


def _our_header(record: str) -> list[str]:
    header = next(csv.reader([record]))
    between = header[len(ANSWER) : -len(ORIGIN)]
    others = [name for name in between if not name.startswith("p_")]
    if header != [*ANSWER, *between, *ORIGIN] or others[1::2] != [
        f"{name}_confidence" for name in others[::2]
    ]:
        raise ValueError("another header")
    return header


class JsonRows:
    OPENING = '{"path": "'

    def header(self) -> str:
        return ""

    def line(self, fields: Mapping[str, Any]) -> str:
        return json.dumps(fields, ensure_ascii=False) + "\n"

    def parse(self, lines: Iterable[str]) -> Iterator[OutputRow]:
        for number, line in enumerate(lines, 1):
            try:
                row = OutputRow.of(json.loads(line), line)
            except json.JSONDecodeError as error:
                began_as_ours = number > 1 or self.OPENING.startswith(line[: len(self.OPENING)])
                if line.endswith("\n") or not began_as_ours:
                    raise ForeignRowError(number) from error
            except (ValueError, KeyError, TypeError) as error:
                raise ForeignRowError(number) from error
            else:
                if line.endswith("\n"):
                    yield row


def row_format(name: str, classes: Sequence[str], heads: Sequence[Head] = ()) -> RowFormat:
    return JsonRows() if name == "jsonl" else CsvRows(classes, heads)
