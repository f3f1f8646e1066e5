"""Look a collection over for what would make its scores wrong, and write the report."""

import json
from dataclasses import replace
from pathlib import Path

from paleotype.collection.items import Collection
from paleotype.collection.splitting import split_collection
from paleotype.collection.survey import survey_collection
from paleotype.collection.twins.finding import find_copies
from paleotype.collection.twins.tying import tie_twins
from paleotype.config.schema import SplitConfig
from paleotype.evaluation.findings import Findings
from paleotype.evaluation.shortcut import shortcut_score
from paleotype.files import write_whole
from paleotype.parallel import Executor
from paleotype.reports.audit import audit_page, write_duplicates
from paleotype.reports.folders import Destination
from paleotype.workflows.collections import require_readable

DUPLICATES = "duplicates.csv"
METRICS = "audit.json"


def audit(
    collection: Collection,
    folder: Path,
    split: SplitConfig = SplitConfig(),
    seed: int = 0,
    executor: Executor = Executor(),
) -> Collection:
    """Write the report, stop if an image is unreadable, and return the collection with its twins tied."""
    findings, _ = write_audit(collection, Destination(folder, ["audit"]), split, seed, executor)
    require_readable(collection, findings.survey)
    return tie_twins(collection, findings.copies)


def write_audit(
    collection: Collection, destination: Destination, split: SplitConfig, seed: int, executor: Executor
) -> tuple[Findings, Path]:
    """Returns the findings and the report's folder."""
    destination.check(DUPLICATES, METRICS)
    findings = examine(collection, split, seed, executor)
    folder = destination.write_page(audit_page(findings, executor), DUPLICATES, METRICS)
    write_duplicates(findings, folder / DUPLICATES)
    write_whole(folder / METRICS, json.dumps(findings.metrics(), indent=2) + "\n")
    return findings, folder


def examine(collection: Collection, split: SplitConfig, seed: int, executor: Executor) -> Findings:
    survey = survey_collection(collection, executor)
    copies = find_copies(collection, survey, executor)
    in_use = tie_twins(collection, copies)
    if any(item.split in ("train", None) for item in in_use.items):  # a test set alone has nothing to split
        in_use = split_collection(in_use, split, seed)
    unsplit = collection.having(replace(item, split=None) for item in collection.items)
    at_random = split_collection(unsplit, SplitConfig(by="page"), seed)

    placed = {(item.name, item.page): item for item in in_use.items}
    copies = [
        replace(found, items=tuple(placed[item.name, item.page] for item in found.items)) for found in copies
    ]
    return Findings(in_use, survey, copies, shortcut_score(at_random, in_use, survey))
