"""How `classify` speaks to a person."""

import io
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from typing import TYPE_CHECKING, TextIO, get_args

import click

from paleotype.console import counted, listed
from paleotype.inference.prediction import Prediction, Status
from paleotype.io.folders import describe_files

if TYPE_CHECKING:
    from paleotype.inference.batch.run import Summary
    from paleotype.inference.predictor import Model
    from paleotype.inference.routes import Routes

SHOWN = 5
BAR_WIDTH = 30
MOST_NAMED = 20  # a model with more classes only counts them

_answer_stream: list[TextIO] = []  # standard output, while all else is kept off it


@contextmanager
def answers_only() -> Iterator[None]:
    """Keep standard output for the answers. What a library or a worker prints goes to standard error."""
    stream: TextIO = sys.stdout
    with ExitStack() as stack:
        with suppress(io.UnsupportedOperation):  # a stream in memory has no descriptor to protect
            out, err = sys.stdout.fileno(), sys.stderr.fileno()
            sys.stdout.flush()
            private = os.dup(out)
            stack.callback(os.close, private)
            stream = stack.enter_context(
                open(private, "w", encoding="utf-8", errors="backslashreplace", closefd=False)
            )
            stack.callback(os.dup2, private, out)
            os.dup2(err, out)
        _answer_stream.append(stream)
        stack.callback(_answer_stream.pop)
        with redirect_stdout(sys.stderr):
            yield


def show_page(prediction: Prediction, model: "Model", routes: "Routes | None" = None) -> None:
    """Print one page's answer: its likeliest scripts, and its path down the taxonomy."""
    verdict = f"{prediction.label} ({prediction.status})" if prediction.label else prediction.status
    _print(f"{prediction.path}: {verdict}")
    if prediction.label and model.info.view.name == "glyph":
        from paleotype.synthesis.characters import characters_of

        if character := characters_of(model.classes).get(prediction.label):
            _print(str(character))
    _show_likeliest(prediction.probabilities, SHOWN)
    if prediction.label and model.taxonomy:
        _print(_path_down(prediction, model))
    if routes and prediction.status != "unreadable":
        _print(f"OCR model: {routes.pick(prediction.safe_label) or 'none'}")
    if prediction.second_label:
        _print(f"{prediction.second_share:.0%} of the text is in {prediction.second_label}.")
    for name, answer in prediction.heads.items():
        if answer.is_multi_label:
            _print(f"{name}: {'  '.join(answer.labels) or 'none'}")
            _show_likeliest(answer.probabilities, len(answer.labels))
        else:
            _print(f"{name}: {answer.label} ({answer.confidence:.1%})")
    if prediction.message:
        _print(f"Note: {prediction.message}")
    if prediction.label:
        _print(_knows(model), err=True)


def _path_down(prediction: Prediction, model: "Model") -> str:
    if not prediction.safe_label:
        return f"Nothing is safe. Best guess: {' > '.join(model.taxonomy.lineage(prediction.label or ''))}"
    safe, guess = (
        model.taxonomy.lineage(prediction.safe_label),
        model.taxonomy.lineage(prediction.label or ""),
    )
    facts = ", ".join(filter(None, [prediction.iso15924, prediction.production]))
    line = f"Safe: {' > '.join(safe)}" + (f" ({facts})" if facts else "")
    below = [name for name in guess if name not in safe]
    return f"{line}. Best guess: {' > '.join(below)}" if below else line


def _show_likeliest(probabilities: dict[str, float], count: int) -> None:
    likeliest = Counter(probabilities).most_common(count)
    width = max((len(name) for name, _ in likeliest), default=0)
    for name, probability in likeliest:
        _print(f"  {name:<{width}} {probability:6.1%} {_bar(probability)}".rstrip())


def show_summary(summary: "Summary", model: "Model") -> None:
    """Say on standard error what a run found, and what it left undone."""
    earlier = f" ({summary.earlier:,} from an earlier run)" if summary.earlier else ""
    lines = [f"{counted(summary.statuses.total(), 'page')}{earlier}: {_by_status(summary.statuses)}."]
    for title, counts in (("Pages marked ok", summary.scripts), ("Safe only as a group", summary.groups)):
        if counts:
            lines.append(
                f"{title}: {', '.join(f'{name} {pages:,}' for name, pages in counts.most_common())}."
            )
    lines.append(_knows(model))
    if summary.passed_over:
        lines.append(f"Files passed over: {describe_files(summary.passed_over)}.")
    if summary.other_rows:
        lines.append(
            f"The output also keeps {counted(summary.other_rows, 'row')} of files not found in this run."
        )
    if summary.edited_rows:
        lines.append(f"The output keeps {counted(summary.edited_rows, 'edited row')} unchanged.")
    left = summary.not_sorted
    if left.taken:
        lines.append(f"Not sorted, as another file is there: {listed(left.taken)}.")
    if left.changed:
        lines.append(f"Left in their old folders, as they have been changed: {listed(left.changed)}.")
    if left.remote:
        lines.append(f"Not sorted, as they are on a server: {counted(left.remote, 'file')}.")
    if summary.statuses["unreadable"]:
        lines.append("The message of each unreadable row gives the cause. The same command tries them again.")
    for line in lines:
        _print(line, err=True)


def _by_status(statuses: Counter[str]) -> str:
    return ", ".join(f"{statuses[name]:,} {name}" for name in get_args(Status))


def _knows(model: "Model") -> str:
    if len(model.classes) > MOST_NAMED:
        return f"The model ({model.identity}) knows {len(model.classes)} classes."
    return f"The model ({model.identity}) knows only: {', '.join(model.classes)}."


def _bar(probability: float) -> str:
    whole, eighths = divmod(round(probability * BAR_WIDTH * 8), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths]


def _print(line: str, err: bool = False) -> None:
    """A name or a label could hold a terminal's control codes."""
    text = "".join(ascii(sign)[1:-1] if sign < " " or "\x7f" <= sign < "\xa0" else sign for sign in line)
    if err:
        click.echo(text, err=True)
    else:
        write_row(f"{text}\n")


def write_row(line: str) -> None:
    """Write to standard output at once, so that whatever reads the pipe sees each page as it is done."""
    stream = _answer_stream[-1] if _answer_stream else sys.stdout
    stream.write(line)
    stream.flush()
