"""The files of a project, as `dvc.yaml` names them. Stages run in the project's folder."""

from dataclasses import dataclass
from pathlib import Path

DATA = Path("data")
DATA_POINTER = Path("data.dvc")
PARAMS = Path("params.yaml")
SCRATCH = Path(".dvc", "tmp")

OUTPUTS = Path("outputs")
INGESTED = OUTPUTS / "ingested.jsonl"
EXPERIMENT = OUTPUTS / "experiment.txt"
AUDIT = OUTPUTS / "audit"
AUDITED = OUTPUTS / "audited.jsonl"
SPLIT = OUTPUTS / "split.jsonl"
TRAINING = OUTPUTS / "training.jsonl"
COMPARISON = OUTPUTS / "comparison"


@dataclass(frozen=True)
class ModelFiles:
    config: Path
    view: Path
    sweep: Path
    prepared: Path
    winner: Path
    model: Path
    curves: Path
    evaluation: Path
    metrics: Path
    answers: Path


def files_of(model: str) -> ModelFiles:
    plans = OUTPUTS / "plans" / model
    return ModelFiles(
        config=plans / "config.yaml",
        view=plans / "view.yaml",
        sweep=plans / "sweep.yaml",
        prepared=OUTPUTS / "prepared" / f"{model}.txt",
        winner=OUTPUTS / "winners" / f"{model}.yaml",
        model=OUTPUTS / "models" / f"{model}.onnx",
        curves=OUTPUTS / "curves" / f"{model}.json",
        evaluation=OUTPUTS / "evaluations" / f"{model}.json",
        metrics=OUTPUTS / "metrics" / f"{model}.json",
        answers=OUTPUTS / "answers" / f"{model}.json",
    )
