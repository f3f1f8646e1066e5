"""What MLflow loads to serve a model: image files in, one answer for each page out."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from paleotype.errors import UnreadableImageError
from paleotype.inference.batch.rows import answer_fields
from paleotype.inference.prediction import Prediction
from paleotype.inference.predictor import Model
from paleotype.io.decoding import count_pages
from paleotype.io.pages import BytesPage

FIELDS = (
    *("page", "status", "label", "confidence", "message", "probabilities"),
    *("safe_label", "iso15924", "production"),
)


class ServedModel:
    """A model file behind MLflow's `pyfunc` interface."""

    def __init__(self, model_file: str) -> None:
        self.model = Model(Path(model_file))

    def predict(self, model_input: Any, params: object = None) -> list[dict[str, object]]:
        """Answer for each page of the column `image`, which holds files' content and never their paths."""
        answers = []
        for row, content in enumerate(model_input["image"]):
            for prediction in self._classify(BytesPage(name="image", content=bytes(content))):
                fields = {name: getattr(prediction, name) for name in FIELDS}
                heads = {name: answer_fields(own) for name, own in prediction.heads.items()}
                answers.append({"row": row, **fields, **({"heads": heads} if heads else {})})
        return answers

    def _classify(self, file: BytesPage) -> Iterator[Prediction]:
        pages = 1
        with suppress(UnreadableImageError):  # the first page's answer gives the cause
            pages = count_pages(file)
        return (self.model.classify_page(file.at_page(page)) for page in range(1, pages + 1))


def _load_pyfunc(model_file: str) -> ServedModel:
    """MLflow calls this by name."""
    return ServedModel(model_file)
