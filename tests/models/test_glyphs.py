"""The bundled glyph model."""

import cv2
import numpy as np
import pytest

import paleotype
from paleotype.data.reading import read_collection
from paleotype.evaluation.evaluate import evaluate
from paleotype.parallel import Executor
from paleotype.synthesis.doodles import DOODLES
from support import REAL_DATA

MODI = REAL_DATA / "modi" / "glyphs"


@pytest.mark.parametrize("negative", [False, True])
def test_a_small_thin_drawing_in_a_corner_is_known(negative):
    image = np.full((400, 400), 255, np.uint8)  # ठ: a bar, a short stem and a ring
    cv2.polylines(image, [np.array([[40, 40], [120, 40], [80, 40], [80, 65]])], False, 0, 2)
    cv2.circle(image, (80, 92), 27, 0, 2)
    model = paleotype.load("glyphs")
    (answer,) = model.classify(255 - image if negative else image)
    assert answer.label == "devanagari/thaa"
    assert len(model.content) < 3_000_000 and not model.other_heads


def test_scribbles_faces_and_bare_paper_are_not_characters():
    random = np.random.default_rng(7)
    pictures = [DOODLES[kind](random) for kind in ("scribble", "face", "paper") for _ in range(10)]
    assert {answer.status for answer in paleotype.load("glyphs").classify(pictures)} <= {
        "unfamiliar",
        "blank",
    }


@pytest.mark.realdata
@pytest.mark.skipif(not MODI.is_dir(), reason="no real glyphs")
def test_most_handwritten_modi_glyphs_are_recognised():
    assert evaluate(paleotype.load("glyphs"), read_collection(MODI), Executor(1)).scores.accuracy > 0.6
