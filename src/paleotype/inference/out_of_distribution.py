"""Where the training pages lie among all embeddings, so that a page far from them can be noticed."""

import base64
import io
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class ReferenceEmbeddings:
    """The embeddings of training pages. A page far from all of them is out of distribution."""

    centre: NDArray
    spread: NDArray
    points: NDArray  # standardised

    @classmethod
    def of(cls, embeddings: NDArray) -> "ReferenceEmbeddings":
        """Standardise these embeddings, and keep them."""
        centre, spread = embeddings.mean(axis=0), embeddings.std(axis=0)
        spread = spread + 0.1 * spread.mean() + 1e-4
        return cls(centre, spread, (embeddings - centre) / spread)

    def including(self, embeddings: NDArray) -> "ReferenceEmbeddings":
        """Add pages on the same scale, so that a limit on the distance keeps its meaning."""
        return replace(self, points=np.vstack([self.points, (embeddings - self.centre) / self.spread]))

    def distance(self, embedding: NDArray) -> float:
        """Return the distance to the nearest training page, in standard deviations."""
        offsets = self.points - (embedding - self.centre) / self.spread
        return float(np.sqrt(np.square(offsets).mean(axis=1).min()))

    def pack(self) -> str:
        """Write them as text, for a model file."""
        buffer = io.BytesIO()
        np.save(buffer, np.vstack([self.centre, self.spread, self.points]).astype(np.float16))
        return base64.b64encode(buffer.getvalue()).decode()

    @classmethod
    def unpack(cls, text: str) -> "ReferenceEmbeddings":
        """Undo `pack`."""
        rows = np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False).astype(np.float32)
        return cls(rows[0], rows[1], rows[2:])
