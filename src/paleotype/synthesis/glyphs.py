"""Pictures of single glyphs, dark on white, and how many of each a balanced collection has."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice, repeat

import cv2
import numpy as np

from paleotype.io.scan import Grey
from paleotype.synthesis.alphabets import Alphabet, Form
from paleotype.synthesis.damage import scan_badly
from paleotype.synthesis.drawing import EM, check_shaping, repertoire
from paleotype.synthesis.fonts import Face, slug

TYPE_SIZE = 0.66  # of the picture's side
NOISE_CHANCE, NOISE_SHARE = 0.6, (0.05, 0.25)
ROTATION_CHANCE, ROTATION = 0.6, 60
SHIFT = 0.12
SCAN_SKEW = 5

Plan = dict[str, Counter[tuple[Face, Form]]]


def plan_glyphs(alphabet: Alphabet, faces: Sequence[Face], count: int) -> Plan:
    """Deal the pictures evenly to classes, a class's to families, and a family's to its faces."""
    texts = [form.text for forms in alphabet.values() for form in forms]
    check_shaping("".join(texts))
    known = {face: repertoire(face, texts) for face in faces}
    choices: dict[str, dict[str, list[tuple[Face, Form]]]] = defaultdict(lambda: defaultdict(list))
    for label, forms in alphabet.items():
        for face in faces:
            for form in (form for form in forms if known[face].issuperset(form.text)):
                choices[label][slug(face.family)].append((face, form))
    plan: Plan = {}
    dealt: Counter[str] = Counter()  # carried from class to class, so that remainders even out
    for place, (label, families) in enumerate(choices.items()):
        plan[label] = Counter()
        for family in islice(
            cycle(sorted(families, key=dealt.__getitem__)), len(range(place, count, len(choices)))
        ):
            plan[label][families[family][dealt[family] % len(families[family])]] += 1
            dealt[family] += 1
    return plan


def _clean(ink: Grey, size: int, random: np.random.Generator) -> Iterator[Grey]:
    return repeat(_placed(_reduced(ink, size), size, 0, np.zeros(2)))


def _noisy(ink: Grey, size: int, random: np.random.Generator) -> Iterator[Grey]:
    reduced = _reduced(ink, size)
    while True:
        angle = random.uniform(-ROTATION, ROTATION) if random.random() < ROTATION_CHANCE else 0
        picture = _placed(reduced, size, angle, random.uniform(-1, 1, 2))
        if random.random() < NOISE_CHANCE:
            picture[random.random(picture.shape, np.float32) < random.uniform(*NOISE_SHARE)] = 255
        yield picture


def _scanned(ink: Grey, size: int, random: np.random.Generator) -> Iterator[Grey]:
    reduced = _reduced(ink, size)
    while True:
        picture = _placed(reduced, size, random.uniform(-SCAN_SKEW, SCAN_SKEW), random.uniform(-1, 1, 2))
        yield scan_badly(picture, TYPE_SIZE * size, random)


def _handwritten(ink: Grey, size: int, random: np.random.Generator) -> Iterator[Grey]:
    from paleotype.synthesis.handwriting import handwritten  # scikit-image is slow to import

    return handwritten(ink, size, random)


# Each gives endless pictures of one drawn glyph.
DISTORTIONS: dict[str, Callable[[Grey, int, np.random.Generator], Iterator[Grey]]] = {
    "none": _clean,
    "noise": _noisy,
    "scan": _scanned,
    "handwriting": _handwritten,
}


def _reduced(ink: Grey, size: int) -> np.ndarray:
    """All at one type size, so that c is smaller than C; but small enough to be turned without loss."""
    scale = min(TYPE_SIZE * size / EM, (size - 4) / np.hypot(*ink.shape))
    height, width = (max(1, round(scale * side)) for side in ink.shape)
    return cv2.resize(ink, (width, height), interpolation=cv2.INTER_AREA)


def _placed(ink: Grey, size: int, angle: float, shift: np.ndarray) -> np.ndarray:
    """A shift of 1 is the greatest that keeps the glyph whole."""
    sides = np.array(ink.shape[::-1])
    motion = cv2.getRotationMatrix2D(((sides - 1) / 2).tolist(), angle, 1)
    room = np.clip((size - 4 - np.abs(motion[:, :2]) @ sides) / 2, 1, SHIFT * size)
    motion[:, 2] = motion[:, 2] + (size - sides) // 2 + shift * room
    return 255 - cv2.warpAffine(ink, motion, (size, size))
