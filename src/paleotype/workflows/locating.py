"""Finding the model that a user names."""

import os
from pathlib import Path

from paleotype.errors import PaleotypeError
from paleotype.inference.predictor import Model

BUNDLED = {name: Path(__file__).parents[1] / "models" / f"{name}.onnx" for name in ("latin", "glyphs")}


def open_model(model: str | os.PathLike[str] | None, threads: int | None = None) -> Model:
    if isinstance(model, str) and model.startswith("models:/"):
        from paleotype.tracking import download_model

        return Model(download_model(model), threads)
    path = BUNDLED["latin"] if model is None else Path(model)
    if model in BUNDLED and not path.is_file():
        path = BUNDLED[str(model)]
    if not path.is_file():
        raise PaleotypeError(
            f"There is no model file {path}. Make one with `paleotype train`, or give {' or '.join(BUNDLED)}."
        )
    return Model(path, threads)
