"""Single lines, imitated from a page's patches.

Few collections have cut-out lines of every class. These let a model learn lines, and be calibrated on
them, from its pages.
"""

import cv2
import numpy as np

from paleotype.config.schema import ViewConfig
from paleotype.io.scan import Grey
from paleotype.views.patches import PAPER, stretch
from paleotype.views.text import LETTER_SHARE, SNIPPET_LINES

LONGEST = 6  # patches along a line
HEIGHTS = (1.0, 1.7)  # of the cut, in line pitches: from tight around the letters to loose


def as_line(patches: Grey, view: ViewConfig, seed: int) -> Grey:
    """Return inputs like those of one line from this page, of a random length and cut at random."""
    random = np.random.default_rng(seed)
    count, height = random.integers(1, LONGEST + 1), round(view.line_height * random.uniform(*HEIGHTS))
    masked = random.random() < 0.5  # as by the outline that a segmenter draws
    return stretch(np.array([_stacked_line(patch, view, height, masked) for patch in patches[:count]]))[0]


def _stacked_line(patch: Grey, view: ViewConfig, height: int, masked: bool) -> Grey:
    """The patch's fullest line, scaled by its height and repeated downwards, as the view does it."""
    height = min(height, len(patch) - 1)
    strokes = cv2.absdiff(patch[:, 1:], patch[:, :-1]).mean(axis=1, keepdims=True, dtype=np.float32)
    fullness = cv2.blur(strokes, (1, round(LETTER_SHARE * view.line_height) | 1))
    top = int(fullness[height // 2 : len(patch) - (height + 1) // 2].argmax())
    line = patch[top : top + height].copy()
    if masked and (outside := (height - round(1.1 * view.line_height)) // 2) > 0:
        line[:outside] = line[-outside:] = PAPER
    step = height / (SNIPPET_LINES * view.line_height)
    corner = (np.array(line.shape[::-1]) - step * view.size) / 2
    stacked = cv2.warpAffine(
        line,
        np.column_stack([step * np.eye(2), corner]),
        (view.size, view.size),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_WRAP,
    )
    return np.asarray(stacked, np.uint8)
