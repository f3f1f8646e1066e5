"""The files of a project, as `dvc.yaml` names them. Stages run in the project's folder."""

from dataclasses import dataclass
from pathlib import Path

PROJECT_FORMAT = 2  # in `dvc.yaml`; `paleotype upgrade` brings an earlier project to it

DATA = Path("data")
DATA_POINTER = Path("data.dvc")
PIPELINE = Path("dvc.yaml")
PARAMS = Path("params.yaml")
SCRATCH = Path(".dvc", "tmp")

OUTPUTS = Path("outputs")
INGESTED = OUTPUTS / "ingested.jsonl"
EXPERIMENT = OUTPUTS / "experiment.txt"
VERSION = OUTPUTS / "version.txt"
STARTING_WEIGHTS = OUTPUTS / "starting-weights.txt"
AUDIT = OUTPUTS / "audit"
AUDITED = OUTPUTS / "audited.jsonl"
SPLIT = OUTPUTS / "split.jsonl"
TRAINING = OUTPUTS / "training.jsonl"
COMPARISON = OUTPUTS / "comparison"


@dataclass(frozen=True)
class ModelFiles:
    """The files that the stages write for one model."""

    config: Path
    view: Path
    sweep: Path
    prepared: Path
    winner: Path
    model: Path
    validation: Path
    curves: Path
    evaluation: Path
    metrics: Path
    answers: Path


def files_of(model: str) -> ModelFiles:
    """Return the paths of a model's files."""
    plans = OUTPUTS / "plans" / model
    return ModelFiles(
        config=plans / "config.yaml",
        view=plans / "view.yaml",
        sweep=plans / "sweep.yaml",
        prepared=OUTPUTS / "prepared" / f"{model}.txt",
        winner=OUTPUTS / "winners" / f"{model}.yaml",
        model=OUTPUTS / "models" / f"{model}.onnx",
        validation=OUTPUTS / "validations" / f"{model}.json",
        curves=OUTPUTS / "curves" / f"{model}.json",
        evaluation=OUTPUTS / "evaluations" / f"{model}.json",
        metrics=OUTPUTS / "metrics" / f"{model}.json",
        answers=OUTPUTS / "answers" / f"{model}.json",
    )
