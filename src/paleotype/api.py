"""Finding the model that a user names."""

import os

from paleotype.inference.model_file import BUNDLED, model_path
from paleotype.inference.predictor import Model


def open_model(model: str | os.PathLike[str] | None, threads: int | None = None) -> Model:
    if isinstance(model, str) and model.startswith("models:/"):
        from paleotype.tracking import download_model

        return Model(download_model(model), threads)
    return Model(BUNDLED["latin"] if model is None else model_path(model), threads)
