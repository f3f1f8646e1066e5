"""Model files as MLflow models: logging, registering and fetching them."""

import hashlib
import json
import shutil
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.types import ColSpec, Schema

from paleotype.errors import PaleotypeError
from paleotype.files import cache_folder, write_atomically
from paleotype.tracking.runs import Experiment, Run
from paleotype.tracking.store import Store, unless_it_exists

CHAMPION = "champion"
MODEL_FOLDER = "model"
MODEL_FILE = "model.onnx"
ANSWERS_FILE = "validation_answers.json"
LABELS_FILE = "labels.json"
# paleotype's own code travels with each model, so that serving it installs only these.
SERVING_NEEDS = (
    *("annotated-types", "mlflow", "numpy", "onnxruntime", "opencv-python-headless"),
    *("pillow", "platformdirs", "pypdfium2", "pyvips[binary]", "simplejpeg"),
)


def log_model(run: Run, model_file: Path) -> None:
    """Store the file with the run, in the form that `mlflow models serve` takes."""
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example")  # it would be a copy of one of the user's scans
        folder = Path(scratch)
        package = Path(__file__).parents[1]
        for source in package.rglob("*.py"):
            copy = folder / "paleotype" / source.relative_to(package)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
        mlflow.pyfunc.save_model(
            str(folder / MODEL_FOLDER),
            loader_module="paleotype.service.mlflow_model",
            data_path=str(shutil.copyfile(model_file, folder / MODEL_FILE)),
            code_paths=[str(folder / "paleotype")],
            signature=ModelSignature(Schema([ColSpec("binary", "image")])),
            pip_requirements=[f"{name}=={version(name.partition('[')[0])}" for name in SERVING_NEEDS],
        )
        run.log_folder(folder / MODEL_FOLDER, MODEL_FOLDER)


class Registry:
    """The versions of one collection's registered model."""

    def __init__(self, experiment: Experiment) -> None:
        self.store, self.name = experiment.store, experiment.name
        with unless_it_exists():
            self.store.client.create_registered_model(self.name)

    def register(
        self, run: Run, tags: dict[str, str], answers: dict[str, str | None], labels: dict[str, str]
    ) -> str:
        """Its `answers` on validation pages and the `labels` that it learned are kept for contests."""
        run.log_text(json.dumps(answers), f"{MODEL_FOLDER}/{ANSWERS_FILE}")
        run.log_text(json.dumps(labels), f"{MODEL_FOLDER}/{LABELS_FILE}")
        source = f"{self.store.client.get_run(run.id).info.artifact_uri}/{MODEL_FOLDER}"
        return str(self.store.client.create_model_version(self.name, source, run.id, tags).version)

    def champion(self) -> str | None:
        holder = self.store.client.get_registered_model(self.name).aliases.get(CHAMPION)
        return None if holder is None else str(holder)

    def crown(self, model_version: str) -> None:
        self.store.client.set_registered_model_alias(self.name, CHAMPION, model_version)

    def model_file(self, model_version: str) -> bytes:
        return _read(self.store, self.name, model_version, f"data/{MODEL_FILE}")

    def answers(self, model_version: str) -> dict[str, str | None]:
        return json.loads(_read(self.store, self.name, model_version, ANSWERS_FILE))

    def labels(self, model_version: str) -> dict[str, str]:
        return json.loads(_read(self.store, self.name, model_version, LABELS_FILE))


def download_model(uri: str) -> Path:
    """The model file of `models:/NAME@ALIAS` or `models:/NAME/VERSION`, as a local file."""
    address = uri.removeprefix("models:/")
    name, separator, which = address.rpartition("@" if "@" in address else "/")
    if not (name and which) or (separator == "/" and not which.isdecimal()):
        raise PaleotypeError(
            f"{uri} is not a model's address. Write models:/NAME@ALIAS or models:/NAME/VERSION."
        )
    store = Store(create=False)
    with store.explained():
        try:
            if separator == "@":
                which = str(store.client.get_model_version_by_alias(name, which).version)
            # Only the ONNX file is fetched: the code beside it is never run here.
            content = _read(store, name, which, f"data/{MODEL_FILE}")
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise
            models = store.client.search_registered_models()
            known = ", ".join(f"models:/{model.name}@{alias}" for model in models for alias in model.aliases)
            remedy = f"It has {known}." if known else "Train a model first."
            raise PaleotypeError(f"MLflow has no model {uri}. {remedy}") from error
    kept = cache_folder() / "models" / f"{hashlib.sha256(content).hexdigest()}.onnx"
    write_atomically(kept, content)
    return kept


def _read(store: Store, name: str, model_version: str, file: str) -> bytes:
    location = store.client.get_model_version_download_uri(name, model_version)
    with tempfile.TemporaryDirectory() as scratch, store.artifacts():
        try:
            repository = get_artifact_repository(location, store.client.tracking_uri)
            return Path(repository.download_artifacts(file, scratch)).read_bytes()
        except (MlflowException, OSError) as error:
            raise PaleotypeError(
                f"{file} of models:/{name}/{model_version} cannot be read from {location}. "
                "Restore it, or delete that version in MLflow."
            ) from error
