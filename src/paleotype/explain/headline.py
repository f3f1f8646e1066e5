"""The first sentences of an explanation: what the page is written in, and how sure that is."""

from paleotype.console import listed
from paleotype.explain.subject import Subject
from paleotype.explain.text_regions import LOCAL_VIEWS
from paleotype.inference.model_file import LABEL

LEAST_SHARE = 0.1  # of the text, for a script to be named
NUMBERS = {2: "Two", 3: "Three"}


def headline(subject: Subject) -> list[str]:
    """Sum up the answer for the page, if there is one. A page in several scripts says that first."""
    if subject.asked_page is None:
        return []
    answer, taxonomy = subject.asked_page.prediction, subject.model.taxonomy
    remark = f" ({answer.message})" if answer.message else ""
    if answer.label is None:
        return [f"The page is {answer.status}{remark}."]
    sentences, guess = [], f"{answer.label}, {answer.confidence:.0%}, {answer.status}{remark}"
    if scripts := _scripts(subject):
        shares = listed([f"{name} ({share:.0%} of the text)" for name, share in scripts.items()], 8)
        sentences.append(f"{NUMBERS.get(len(scripts), 'Several')} scripts: {shares}.")
    safe = " › ".join(taxonomy.lineage(answer.safe_label)) if answer.safe_label else "none"
    if scripts:
        sentences.append(f"As one label for the page, classify gives {guess}.")
        return [*sentences, f"Its safe label: {safe}."] if taxonomy else sentences
    return [f"Safe label: {safe}.", f"Best guess: {guess}."] if taxonomy else [f"Best guess: {guess}."]


def _scripts(subject: Subject) -> dict[str, float]:
    """Return the shares of a mixed page's scripts, largest first; nothing for a page in one.

    The map has read all the text, and the answer only a few patches, so the map has the first say.
    """
    answer, head = subject.page.prediction, subject.head
    if head.name == LABEL and subject.model.info.view.name in LOCAL_VIEWS and subject.script_map:
        shares = subject.script_map.shares().items()
        mapped = {head.classes[value]: share for value, share in shares if value >= 0}
        named = {
            name: share
            for name, share in mapped.items()
            if share >= LEAST_SHARE or name == answer.second_label
        }
        if len(named) > 1:
            return named
    if answer.label and answer.second_label and answer.second_share:
        return {answer.label: 1 - answer.second_share, answer.second_label: answer.second_share}
    return {}
