"""Where the training pages lie among all embeddings, so that a page far from them can be noticed."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class ReferenceEmbeddings:
    centre: NDArray
    spread: NDArray
    points: NDArray  # standardised

    @classmethod
    def of(cls, embeddings: NDArray) -> "ReferenceEmbeddings":
        centre, spread = embeddings.mean(axis=0), embeddings.std(axis=0)
        spread = spread + 0.1 * spread.mean() + 1e-4
        return cls(centre, spread, (embeddings - centre) / spread)

    def distance(self, embedding: NDArray) -> float:
        offsets = self.points - (embedding - self.centre) / self.spread
        return float(np.sqrt(np.square(offsets).mean(axis=1).min()))

    def pack(self) -> str:
        buffer = io.BytesIO()
        np.save(buffer, np.vstack([self.centre, self.spread, self.points]).astype(np.float16))
        return base64.b64encode(buffer.getvalue()).decode()

    @classmethod
    def unpack(cls, text: str) -> "ReferenceEmbeddings":
        rows = np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False).astype(np.float32)
        return cls(rows[0], rows[1], rows[2:])
