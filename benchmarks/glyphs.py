"""Score a glyph model on handwriting, on photographs and on what is not a character.

python benchmarks/glyphs.py DHCD/test --modi modi/glyphs [--photographs DIR] [--model MODEL]
"""

import sys
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import click
import cv2
import numpy as np

import paleotype
from paleotype.inference.predictor import Model
from paleotype.io.scan import Grey
from paleotype.synthesis.doodles import DOODLES, arc, draw_strokes
from paleotype.synthesis.drawing import draw
from paleotype.synthesis.fonts import default_faces
from paleotype.synthesis.handwriting import handwritten

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.photographs import KINDS, photograph

EACH_KIND, PHOTOGRAPHS, REDRAWN = 200, 40, 920
# The bundled model is trained on none of these.
UNSEEN_SIGNS = {
    "Greek": "αβγδεζηθκλμξπρσφχψωΓΔΘΛΞΠΣΦΨΩ",
    "Cyrillic": "БГДЖЗИЛЦЧШЩЪЫЭЮЯбджзлфцчшыюя",
    "Hebrew": "אבגדהוזחטכלמנסעפצקרשת",
    "Arabic": "بتثجحخدذرزسشصضطظعغفقكلمنهوي",
    "mathematics": "∀∃∅∇∈∏∑√∞∠∧∩∪∫≈≠≡≤⊂⊕⊗⊥",
    "dingbats": "✂✆✈✉✌✎✓✗✚✝✡✤✪✱✿❀❄❖❝❡❦➔➤",
}
SKETCHES = {
    "house": [
        [(0, 1), (0, 2), (2, 2), (2, 1), (0, 1), (1, 0), (2, 1)],
        [(0.8, 2), (0.8, 1.5), (1.2, 1.5), (1.2, 2)],
    ],
    "figure": [
        arc(0, 0, 0.4),
        [(0, 0.4), (0, 1.5), (-0.6, 2.4)],
        [(0, 1.5), (0.6, 2.4)],
        [(-0.7, 0.9), (0.7, 0.9)],
    ],
    "flower": [arc(np.cos(angle), np.sin(angle), 0.55) for angle in np.arange(5) * 2 * np.pi / 5],
    "fish": [[(2, -0.5), (1, 0.4), (0, 0.6), (-1, 0), (0, -0.6), (1, -0.4), (2, 0.5), (2, -0.5)]],
}

Labelled = list[tuple[str, Grey | Path]]
folder = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("devanagari", type=folder)
@click.option("--modi", type=folder, help="Class folders of handwritten Modi.")
@click.option("--photographs", type=folder, help="Named as in desk--modi+k.jpg.")
@click.option("--model", "name", default="glyphs")
def main(devanagari: Path, modi: Path | None, photographs: Path | None, name: str) -> None:
    model, random = paleotype.load(name), np.random.default_rng(1)
    scans = [(f"devanagari/{path.parent.name}", path) for path in sorted(devanagari.glob("*/*"))]
    score("Devanagari", model, list(scans))
    if modi:
        score("Modi", model, [(f"modi/{path.parent.name}", path) for path in sorted(modi.glob("*/*"))])
    if photographs:
        named = [(path.stem.split("--")[1].replace("+", "/"), path) for path in sorted(photographs.iterdir())]
        score("photographs", model, list(named))
    inks = [
        (label, _enlarged(path))
        for label, path in (scans[at] for at in random.permutation(len(scans))[:REDRAWN])
    ]
    score("Devanagari, redrawn", model, [(label, next(handwritten(ink, 64, random))) for label, ink in inks])
    for kind in KINDS:
        made = [(label, photograph(255 - ink, kind, random)) for label, ink in inks[:PHOTOGRAPHS]]
        score(f"made-up photographs, {kind}", model, list(made))
    for kind, pictures in non_characters(random):
        statuses = [answer.status for answer in model.classify(pictures)]
        print(f"not characters, {kind}: {statuses.count('ok') / len(statuses):.1%} of {len(statuses)} ok")


def score(title: str, model: Model, images: Labelled) -> None:
    """Print top-1 and top-5 accuracy, the share marked `ok` and its precision, and errors of script."""
    first, five, ok, other_script = np.zeros((4, len(images)), bool)
    for at, ((label, _), answer) in enumerate(
        zip(images, model.classify(image for _, image in images), strict=True)
    ):
        likeliest = sorted(answer.probabilities, key=answer.probabilities.__getitem__, reverse=True)[:5]
        first[at], five[at], ok[at] = answer.label == label, label in likeliest, answer.status == "ok"
        other_script[at] = not (answer.label or "").startswith(label.split("/")[0])
    print(
        f"{title}: {len(images)} images, top 1 {first.mean():.1%}, top 5 {five.mean():.1%};"
        f" {ok.mean():.1%} ok, of which {(first & ok).sum() / max(ok.sum(), 1):.2%} right;"
        f" {other_script.sum()} answers outside the script"
    )


def non_characters(random: np.random.Generator) -> Iterator[tuple[str, list[Grey]]]:
    """Yield new pictures of the kinds that were trained on, and then each kind that was not."""
    yield "trained kinds", [doodle(random) for doodle in islice(cycle(DOODLES.values()), 2 * EACH_KIND)]
    for kind, signs in UNSEEN_SIGNS.items():
        hands = [handwritten(draw(default_faces()[0], sign), 64, random) for sign in signs]
        yield kind, [next(hand) for hand in islice(cycle(hands), EACH_KIND)]
    sketches = islice(cycle(SKETCHES.values()), EACH_KIND)
    yield (
        "sketches",
        [draw_strokes([np.array(stroke, float) for stroke in each], random) for each in sketches],
    )
    yield "Bézier curves", [draw_strokes(_curves(random), random) for _ in range(EACH_KIND)]


def _curves(random: np.random.Generator) -> list[np.ndarray]:
    t = np.linspace(0, 1, 40)[:, None]
    weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    return list(weights @ random.random((random.integers(1, 5), 4, 2)))


def _enlarged(path: Path) -> Grey:
    scan = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    return np.asarray(cv2.resize(np.asarray(scan), (104, 104), interpolation=cv2.INTER_CUBIC))


if __name__ == "__main__":
    main()
