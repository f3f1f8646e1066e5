"""Model files as MLflow models: logging, registering and fetching them."""

import hashlib
import json
import shutil
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import onnxruntime
from mlflow.entities import LoggedModelOutput
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

from paleotype.errors import PaleotypeError
from paleotype.evaluation.log_loss import LEAST_PROBABILITY
from paleotype.evaluation.metrics import Outcome
from paleotype.files import cache_folder, write_atomically
from paleotype.inference.model_file import mark
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.tracking.runs import Experiment, Run
from paleotype.tracking.store import Store, safe_name, unless_it_exists

CHAMPION = "champion"
IDENTITY = "model_identity"  # a tag of runs and versions
MODEL_FOLDER = "model"
MODEL_FILE = "model.onnx"
ANSWERS_FILE = "validation_answers.json"
LABELS_FILE = "labels.json"
LOADER = "paleotype.service.mlflow_model"
# paleotype's own code travels with each model, so that serving it installs only these.
SERVING_NEEDS = (
    *("annotated-types", "imagecodecs", "mlflow", "numpy", "onnxruntime", "opencv-python-headless"),
    *("pi-heif", "pillow", "platformdirs", "pypdfium2", "pyvips[binary]", "simplejpeg", "tifffile", "tqdm"),
)


def log_model(run: Run, model: Model) -> None:
    """Store the model in the form that `mlflow models serve` takes, and link it to the run."""
    client, name = run.store.client, model.info.config["name"]
    logged = client.create_logged_model(
        client.get_run(run.id).info.experiment_id,
        safe_name(name),
        run.id,
        params={"model": name, "profile": model.info.config["profile"]},
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = _as_mlflow_model(model, Path(scratch))
        run.log_folder(folder, MODEL_FOLDER)
        run.store.artifacts(logged.artifact_location).log_artifacts(str(folder))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run.id, [LoggedModelOutput(logged.model_id, step=0)])
    run.log_tags({IDENTITY: model.identity})
    run.model_id = logged.model_id


def serving_requirements() -> list[str]:
    """List the packages that a served model needs, at the versions that are installed here."""
    requirements = []
    for need in SERVING_NEEDS:
        try:
            # onnxruntime-gpu has the same module and version under another package name.
            installed = onnxruntime.__version__ if need == "onnxruntime" else version(need.partition("[")[0])
            requirements.append(f"{need}=={installed}")
        except PackageNotFoundError:  # another build stands in for it, as opencv-python can
            requirements.append(need)
    return requirements


def _as_mlflow_model(model: Model, scratch: Path) -> Path:
    package = Path(__file__).parents[1]
    for source in package.rglob("*.py"):
        copy = scratch / "paleotype" / source.relative_to(package)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    (scratch / MODEL_FILE).write_bytes(model.content)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example")  # it would be a copy of one of the user's scans
        mlflow.pyfunc.save_model(
            str(scratch / MODEL_FOLDER),
            loader_module=LOADER,
            data_path=str(scratch / MODEL_FILE),
            code_paths=[str(scratch / "paleotype")],
            signature=ModelSignature(Schema([ColSpec("binary", "image")])),
            pip_requirements=serving_requirements(),
        )
    return scratch / MODEL_FOLDER


class Registry:
    """The versions of one collection's registered model."""

    def __init__(self, experiment: Experiment) -> None:
        self.store, self.name = experiment.store, experiment.name
        self.champion_address = f"models:/{self.name}@{CHAMPION}"
        with unless_it_exists():
            self.store.client.create_registered_model(self.name)

    def register(
        self, run: Run, model: Model, validation: Sequence[Outcome], labels: Mapping[str, str]
    ) -> str:
        """Make the run's logged model a new version, and return its number.

        Its answers for the `validation` pages and the `labels` that it learned are kept for contests.
        """
        answers = {mark(outcome.item.key): _stored_answer(outcome.prediction) for outcome in validation}
        run.log_text(json.dumps(answers), f"{MODEL_FOLDER}/{ANSWERS_FILE}")
        run.log_text(json.dumps(labels), f"{MODEL_FOLDER}/{LABELS_FILE}")
        tags = {key: model.info.config[key] for key in ("name", "profile")} | {IDENTITY: model.identity}
        source = f"{run.artifact_location()}/{MODEL_FOLDER}"
        # A server refuses a model's id with a source in its run, where the answers and labels are.
        model_id = None if self.store.server else run.model_id
        created = self.store.client.create_model_version(self.name, source, run.id, tags, model_id=model_id)
        return str(created.version)

    def version_of(self, model: Model) -> str | None:
        """Return the version that holds this model file, if there is one."""
        wanted = f"name = '{self.name}' AND tags.{IDENTITY} = '{model.identity}'"
        return next((str(found.version) for found in self.store.client.search_model_versions(wanted)), None)

    def champion(self) -> str | None:
        """Return the version that holds the alias, if one does."""
        holder = self.store.client.get_registered_model(self.name).aliases.get(CHAMPION)
        return None if holder is None else str(holder)

    def crown(self, model_version: str) -> None:
        """Give the alias to this version."""
        self.store.client.set_registered_model_alias(self.name, CHAMPION, model_version)

    def model_name(self, model_version: str) -> str:
        """Return the name of the config that a version was trained with."""
        return self.store.client.get_model_version(self.name, model_version).tags.get("name", "the model")

    def run_id(self, model_version: str) -> str | None:
        """Return the id of the run that a version came from."""
        return self.store.client.get_model_version(self.name, model_version).run_id

    def model(self, model_version: str) -> Model:
        """Open a version's model file."""
        return Model(_read(self.store, self.name, model_version, f"data/{MODEL_FILE}"), 1)

    def answers(self, model_version: str) -> dict[str, Prediction]:
        """Return a version's answers for its validation pages, by the `mark` of each page."""
        stored = json.loads(_read(self.store, self.name, model_version, ANSWERS_FILE))
        # Version 0.1 stored the label alone.
        fields = {page: each if isinstance(each, dict) else {"label": each} for page, each in stored.items()}
        return {page: Prediction("uncertain", **each) for page, each in fields.items()}

    def labels(self, model_version: str) -> dict[str, str]:
        """Return the labels that a version learned, by the `mark` of each page."""
        return json.loads(_read(self.store, self.name, model_version, LABELS_FILE))


def _stored_answer(prediction: Prediction) -> dict[str, Any]:
    likely = {label: share for label, share in prediction.probabilities.items() if share > LEAST_PROBABILITY}
    return {"label": prediction.label, "probabilities": likely}


def download_model(uri: str) -> Path:
    """Fetch the model file of `models:/NAME@ALIAS` or `models:/NAME/VERSION`, and return its local path."""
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
    with tempfile.TemporaryDirectory() as scratch:
        try:
            return Path(store.artifacts(location).download_artifacts(file, scratch)).read_bytes()
        except (MlflowException, OSError) as error:
            raise PaleotypeError(
                f"{file} of models:/{name}/{model_version} cannot be read from {location}. "
                "Restore it, or delete that version in MLflow."
            ) from error
