"""Model selection: which of several models to use, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from paleotype.console import counted
from paleotype.evaluation.log_loss import LossDifference, log_loss_by_book, loss_difference
from paleotype.evaluation.metrics import Outcome

MOST_BOOKS = 0.75  # of the widest evidence: a model scored on fewer books than this has to win clearly
NEGLIGIBLE_LOSS = 0.03
NOTABLE_ACCURACY = 0.05
NOTABLE_RATIO = 2  # of speed or size
TOO_MANY_BOOKS = 1000


@dataclass(frozen=True)
class Candidate:
    """A model, with its answers for books that it was not trained on."""

    name: str
    outcomes: Sequence[Outcome]
    pages_per_second: float
    model_bytes: int

    @property
    def books(self) -> int:
        """Count the books, where a page without one counts as a book."""
        return len({outcome.item.group for outcome in self.outcomes})

    @property
    def accuracy(self) -> float:
        """Return the share of pages whose best guess is right."""
        return fmean(outcome.correct for outcome in self.outcomes)


@dataclass(frozen=True)
class Ranked:
    """One model's place in a recommendation."""

    name: str
    books: int
    log_loss: float
    accuracy: float
    behind: LossDifference | None  # the recommended model's lead over it


@dataclass(frozen=True)
class Recommendation:
    """The models from best to worst, and the reason for the first."""

    ranking: list[Ranked]
    reason: str

    @property
    def model(self) -> str:
        """Return the name of the recommended model."""
        return self.ranking[0].name

    @property
    def sentence(self) -> str:
        """Say which model to use, and why."""
        return f"Recommended: {self.model}. {self.reason}"


def recommend(candidates: Sequence[Candidate]) -> Recommendation:
    """Pick the model with the lowest log loss by book, or of near ties the more accurate or the cheaper."""
    most = max(candidate.books for candidate in candidates)
    well_scored = [each for each in candidates if each.books >= MOST_BOOKS * most]
    leader = min(well_scored, key=lambda each: _lead(well_scored[0], each))
    clearly_better = [each for each in candidates if _verdict(each, leader) == "better"]
    leader = min(clearly_better, key=lambda each: _lead(leader, each), default=leader)
    # Calibration evens out the probabilities of weak models, and with them their log losses.
    level = [each for each in (leader, *well_scored) if _lead(leader, each) <= NEGLIGIBLE_LOSS]
    level = [each for each in level if each.accuracy > max(e.accuracy for e in level) - NOTABLE_ACCURACY]
    leader = min(level, key=lambda each: _lead(level[0], each))
    cheaper = [each for each in level if _savings(each, leader) and not _savings(leader, each)]
    chosen = max(cheaper, key=lambda each: each.pages_per_second, default=leader)
    others = sorted((each for each in candidates if each is not chosen), key=lambda each: _lead(chosen, each))
    ranking = [
        Ranked(
            each.name,
            each.books,
            log_loss_by_book(each.outcomes),
            each.accuracy,
            None if each is chosen else loss_difference(chosen.outcomes, each.outcomes),
        )
        for each in (chosen, *others)
    ]
    return Recommendation(ranking, _reason(chosen, others))


def _lead(first: Candidate, second: Candidate) -> float:
    difference = loss_difference(first.outcomes, second.outcomes)
    return difference.interval.value if difference else float("inf")


def _verdict(first: Candidate, second: Candidate) -> str:
    difference = loss_difference(first.outcomes, second.outcomes)
    return difference.interval.verdict if difference else "cannot tell"


def _savings(first: Candidate, second: Candidate) -> list[str]:
    ratios = {
        "is {:.0f} times as fast": first.pages_per_second / second.pages_per_second,
        "is {:.0f} times smaller": second.model_bytes / first.model_bytes,
    }
    return [words.format(ratio) for words, ratio in ratios.items() if ratio >= NOTABLE_RATIO]


def _reason(chosen: Candidate, others: Sequence[Candidate]) -> str:
    if not others:
        return "It is the only model here."
    rival = next((each for each in others if _verdict(chosen, each) != "better"), others[0])
    difference = loss_difference(chosen.outcomes, rival.outcomes)
    if difference is None:
        return f"It was scored on the most books. None of them was held out from {rival.name} too."
    unit = "held-out book" if chosen.outcomes[0].item.book else "held-out page"
    lead, basis = difference.interval.value, counted(difference.books, unit)
    if difference.interval.verdict == "better":
        return f"Its log loss is clearly the lowest: {lead:.2f} below that of {rival.name}, on {basis}."
    grounds = _savings(chosen, rival)
    if chosen.accuracy - rival.accuracy >= NOTABLE_ACCURACY:
        grounds.insert(0, f"is right more often ({chosen.accuracy:.0%} against {rival.accuracy:.0%})")
    if lead >= 0.005:
        grounds.insert(0, f"has the lower log loss, by {lead:.2f}")
    if chosen.books > difference.books:
        grounds.append(f"was scored on more ({chosen.books:,})")
    why = f"{chosen.name} {' and '.join(grounds)}" if grounds else f"{chosen.name} is as good"
    if -NEGLIGIBLE_LOSS <= lead <= -0.005:
        return f"On {basis}, the log loss of {rival.name} is lower by only {-lead:.2f}, and {why}."
    more = difference.books_to_settle
    outlook = (
        f"About {counted(int(float(f'{more:.2g}')), f'more {unit}')} would settle it."
        if more < TOO_MANY_BOOKS
        else "More books are unlikely to settle it."
    )
    return f"On {basis} it cannot be told from {rival.name} with certainty, but {why}. {outlook}"
