"""What the API's functions return. Each result prints as text, shows in a notebook and gives a DataFrame."""

from __future__ import annotations

import html
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from paleotype.console import counted
from paleotype.errors import PaleotypeError
from paleotype.evaluation.evaluate import Evaluation, long_book_note
from paleotype.evaluation.head_scores import in_words
from paleotype.evaluation.intervals import Interval, score_intervals
from paleotype.evaluation.metrics import Outcome, Scores
from paleotype.files import write_atomically
from paleotype.inference.model_file import checksum
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.io.report_mark import PAGE
from paleotype.outputs import check_output

if TYPE_CHECKING:
    from pandas import DataFrame

    from paleotype.evaluation.audit import Findings
    from paleotype.evaluation.comparison import Comparison
    from paleotype.training.train import Trained
    from paleotype.tuning.sweep import Swept

ANSWER_COLUMNS = (
    *("path", "page", "status", "label", "confidence", "safe_label", "iso15924", "production"),
    *("message", "second_label", "second_share"),
)


class Result:
    """Shows a few sentences as text, and in a notebook those above a table."""

    def summary(self) -> list[str]:
        """Return the result in a few sentences."""
        raise NotImplementedError

    def to_dataframe(self) -> DataFrame:
        """Return the result's main table."""
        raise NotImplementedError

    def _shown_table(self) -> DataFrame:
        return self.to_dataframe()

    def __repr__(self) -> str:
        return "\n".join(self.summary())

    def _repr_html_(self) -> str:
        sentences = "".join(f"<p>{html.escape(line)}</p>" for line in self.summary())
        table = self._shown_table().to_html(index=False, na_rep="", float_format="{:.3f}".format, max_rows=60)
        return f'<div class="tex2jax_ignore mathjax_ignore">{sentences}{table}</div>'


@dataclass(frozen=True, repr=False)
class EvaluationResult(Result):
    """A model's scores on labelled pages."""

    title: str
    evaluation: Evaluation
    model: str  # its identity
    split: str

    @property
    def scores(self) -> Scores:
        """Return every score, such as `macro_f1`, `book_accuracy`, `ok_share` and `confusion`."""
        return self.evaluation.scores

    @property
    def accuracy(self) -> float:
        """Return the share of pages whose best guess is right."""
        return self.scores.accuracy

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """Return the 95% intervals of `accuracy`, `book_accuracy` and `macro_f1`, from resampling books."""
        return score_intervals(self.evaluation.outcomes)

    @property
    def degraded(self) -> dict[str, float]:
        """Return the accuracy on each kind of degraded copy of the pages, if those were scored."""
        return self.evaluation.degraded

    @property
    def notes(self) -> tuple[str, ...]:
        """Return what bears on the scores, such as books that the model has seen."""
        return self.evaluation.notes

    def to_dataframe(self) -> DataFrame:
        """Return a row for each page: the model's answer, with `book`, `true_label` and `correct`."""
        outcomes = self.evaluation.outcomes
        return predictions_frame(outcome.prediction for outcome in outcomes).assign(
            book=[outcome.item.book for outcome in outcomes],
            true_label=[outcome.item.label for outcome in outcomes],
            correct=[outcome.correct for outcome in outcomes],
        )

    def by_class(self) -> DataFrame:
        """Return a row for each class, with its precision, recall, F1 and pages."""
        return _frame({"class": name, **asdict(own)} for name, own in self.scores.by_class.items())

    def to_dict(self) -> dict[str, Any]:
        """Return the scores as `paleotype evaluate --json` prints them."""
        return asdict(self.scores) | {
            "intervals": {name: [interval.low, interval.high] for name, interval in self.intervals.items()},
            "heads": self.evaluation.heads,
            "degraded": self.degraded,
            "split": self.split,
            "model": self.model,
            "pages_per_second": self.evaluation.pages_per_second,
            "notes": self.notes,
        }

    def score_lines(self) -> list[str]:
        """Return the main scores in a line or two, and a line for each further head."""
        scores = self.scores
        has_books = any(outcome.item.book for outcome in self.evaluation.outcomes)
        pages = counted(scores.pages, "page") + (f" of {counted(scores.books, 'book')}" if has_books else "")
        lines = [f"{self.title}: accuracy {scores.accuracy:.1%}, macro-F1 {scores.macro_f1:.3f}, on {pages}"]
        if self.degraded:
            lines.append(f"  on degraded copies: accuracy {fmean(self.degraded.values()):.1%}")
        if long_book := long_book_note(self.evaluation.outcomes):
            lines.append(f"  {long_book}")
        if scores.ok_precision is not None and self.title != "validation":  # where the threshold was fitted
            lines.append(
                f"  ok: {scores.ok_share:.1%} of the pages, and {scores.ok_precision:.1%} of those are right"
            )
        return lines + [f"  {name}: {in_words(own)}" for name, own in self.evaluation.heads.items()]

    def summary(self) -> list[str]:
        return _with_notes(self.score_lines(), self.notes)

    _shown_table = by_class


class TrainedModel(Model, Result):
    """A model that has just been trained: it classifies like any other, and holds its scores."""

    def __init__(self, trained: Trained, folds: int) -> None:
        super().__init__(trained.model.content)
        self.path: Path | None = None  # where it was last saved
        self.standing = ""  # its address in MLflow, and whether it is the champion
        self.history, self.seconds, self._notes = trained.history, trained.seconds, trained.notes
        self.validation_outcomes: list[Outcome] = trained.validation
        held_out = Evaluation(trained.validation, 0, len(self.content), trained.seconds)
        title = "out of fold" if folds else "validation"
        self.validation = (
            EvaluationResult(title, held_out, self.identity, "val") if trained.validation else None
        )
        self.test: EvaluationResult | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        """Return what bears on the model and its scores."""
        return tuple(dict.fromkeys([*self._notes, *(self.test.notes if self.test else ())]))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. It replaces another of paleotype's model files, and nothing else."""
        write_atomically(check_model_output(Path(path)), self.content)
        self.path = Path(path)

    def to_dataframe(self) -> DataFrame:
        """Return a row of scores for the validation pages, and one for the test pages."""
        names = ("pages", "books", "accuracy", "book_accuracy", "macro_f1", "ok_share", "ok_precision")
        parts = filter(None, (self.validation, self.test))
        return _frame(
            {"part": part.title} | {name: getattr(part.scores, name) for name in names} for part in parts
        )

    def summary(self) -> list[str]:
        done = f"Wrote {self.path}" if self.path else f"Trained {self.info.config['name']}"
        validation = (
            self.validation.score_lines() if self.validation else ["validation: no pages, so no score"]
        )
        test = self.test.score_lines() if self.test else []
        return _with_notes(
            [f"{done} in {self.seconds:.0f} s. {self.standing}", *validation, *test], self.notes
        )

    __repr__ = Result.__repr__


def check_model_output(path: Path) -> Path:
    """Return the path if a model file can be written there with nothing lost, and raise otherwise."""
    if path.suffix != ".onnx":
        raise PaleotypeError(f"{path} is not a name for a model file. End it in .onnx.")
    check_output(path, lambda file: (content := file.read_bytes()).endswith(checksum(content)))
    return path


@dataclass(frozen=True, repr=False)
class AuditResult(Result):
    """What an audit found, and the folder of its report."""

    findings: Findings
    folder: Path

    @property
    def report(self) -> Path:
        """Return the report's page."""
        return self.folder / PAGE

    @property
    def counts(self) -> dict[str, int]:
        """Return the numbers of pages, books and classes, and of each kind of fault."""
        return self.findings.counts()

    def to_dataframe(self) -> DataFrame:
        """Return a row for each page. Copies of one page share a `cluster`, as in `duplicates.csv`."""
        found = self.findings
        clusters = {item: number for number, copies in enumerate(found.copies, 1) for item in copies.items}
        blank = set(found.blank)
        rows = (
            {
                "path": item.name,
                "page": item.page,
                "label": item.label,
                "book": item.book,
                "split": item.split,
            }
            | {"cluster": clusters.get(item), "blank": item in blank}
            | {"unreadable": found.survey.unreadable.get(item.key)}
            for item in found.collection.items
        )
        return _frame(rows).astype({"cluster": "Int64"})

    def summary(self) -> list[str]:
        shortcut = [self.findings.shortcut.meaning] if self.findings.shortcut else []
        return [
            *self.findings.problems(),
            *_as_notes(self.findings.notes),
            *shortcut,
            f"Report: {self.report}",
        ]

    def _shown_table(self) -> DataFrame:
        return _frame(
            {"found": name.replace("_", " "), "count": count} for name, count in self.counts.items()
        )


@dataclass(frozen=True, repr=False)
class ComparisonResult(Result):
    """Several models' scores, and the one to use."""

    comparison: Comparison
    report: Path
    link: str  # to the runs in MLflow's interface
    models: dict[str, Model]  # by name; cross-validation keeps none
    address: str | None  # of the recommended model in MLflow
    standing: str  # what became of the alias champion

    @property
    def recommended(self) -> str:
        """Return the name of the model to use."""
        return self.comparison.recommendation.model

    @property
    def model(self) -> Model | None:
        """Return the recommended model, ready to classify."""
        return self.models.get(self.recommended)

    @property
    def reason(self) -> str:
        """Say why that model is recommended."""
        return self.comparison.recommendation.reason

    def to_dataframe(self) -> DataFrame:
        """Return a row of scores and costs for each model, the recommended one first."""
        return _frame(
            {"model": name} | {key: value for key, value in figures.items() if "_over_" not in key}
            for name, figures in self.comparison.metrics().items()
        )

    def conclusion(self) -> list[str]:
        """Say where the report and the runs are, and end with the recommendation and how to use it."""
        use = (
            f"{self.standing} To use {self.recommended}: paleotype classify SCANS -m {self.address}"
            if self.address
            else f"Folds keep no model. To make one, run `paleotype train --model {self.recommended}`."
        )
        runs = f"Runs: {self.link} (`paleotype ui` starts MLflow's interface)"
        return [f"Report: {self.report}", runs, use, self.comparison.recommendation.sentence]

    def summary(self) -> list[str]:
        return [*_as_notes(self.comparison.notes), *self.conclusion()]


@dataclass(frozen=True, repr=False)
class SweepResult(Result):
    """A sweep's trials, and the settings to use."""

    swept: Swept
    notes: tuple[str, ...]

    @property
    def settings(self) -> dict[str, Any]:
        """Return the winning settings, for `train`. They are empty if no trial beat the default."""
        return self.swept.verdict.winner

    def to_dataframe(self) -> DataFrame:
        """Return a row for each trial, with its scores and its value of each key that was searched."""
        return _frame(
            {"trial": trial.number, "role": trial.role, "state": trial.state} | trial.figures | trial.values
            for trial in self.swept.trials
        )

    def summary(self) -> list[str]:
        return [self.swept.verdict.sentence, *_as_notes(self.notes)]


def predictions_frame(predictions: Iterable[Prediction], probabilities: bool = False) -> DataFrame:
    """Return a row for each answer, with a column for each further head and, if asked, for each class."""
    rows = []
    for prediction in predictions:
        row = {name: getattr(prediction, name) for name in ANSWER_COLUMNS}
        for name, head in prediction.heads.items():
            row |= {f"{name}_label": head.label, f"{name}_confidence": head.confidence}
        if probabilities:
            row |= {f"p_{label}": share for label, share in prediction.probabilities.items()}
        rows.append(row)
    return _frame(rows, ANSWER_COLUMNS)


def _frame(rows: Iterable[dict[str, Any]], columns_if_empty: Sequence[str] = ()) -> DataFrame:
    from pandas import DataFrame

    records = list(rows)
    return DataFrame(records) if records else DataFrame(columns=list(columns_if_empty))


def _with_notes(lines: list[str], notes: Iterable[str]) -> list[str]:
    return lines + _as_notes(note for note in notes if f"  {note}" not in lines)


def _as_notes(notes: Iterable[str]) -> list[str]:
    return [f"note: {note}" for note in notes]
