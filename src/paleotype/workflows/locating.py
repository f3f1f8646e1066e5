"""Finding the model that a user names."""

import os
from pathlib import Path

from paleotype.errors import PaleotypeError
from paleotype.inference.predictor import Model

BUNDLED = Path(__file__).parents[1] / "models" / "latin.onnx"


def open_model(model: str | os.PathLike[str] | None, threads: int | None = None) -> Model:
    if isinstance(model, str) and model.startswith("models:/"):
        from paleotype.tracking import download_model

        return Model(download_model(model), threads)
    path = BUNDLED if model is None else Path(model)
    if not path.is_file():
        raise PaleotypeError(f"There is no model file {path}. Make one with `paleotype train`.")
    return Model(path, threads)
