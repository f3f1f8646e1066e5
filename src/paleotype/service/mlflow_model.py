"""What MLflow loads to serve a model: image files in, one answer for each page out."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from paleotype.inference.batch.rows import answer_fields
from paleotype.inference.predictor import Model

FIELDS = ("page", "status", "label", "confidence", "message", "probabilities")


class ServedModel:
    def __init__(self, model_file: str) -> None:
        self.model = Model(Path(model_file))

    def predict(self, model_input: Any, params: object = None) -> list[dict[str, object]]:
        """The column `image` holds files' content. Paths would let a client name any file on the server."""
        answers = []
        for row, content in enumerate(model_input["image"]):
            with TemporaryDirectory() as scratch:
                image = Path(scratch, "image")
                image.write_bytes(content)
                for prediction in self.model.classify([image]):
                    fields = {name: getattr(prediction, name) for name in FIELDS}
                    heads = {name: answer_fields(own) for name, own in prediction.heads.items()}
                    answers.append({"row": row, **fields, **({"heads": heads} if heads else {})})
        return answers


def _load_pyfunc(model_file: str) -> ServedModel:
    """MLflow calls this by name."""
    return ServedModel(model_file)
