"""Patches of jumbled letters, with the place of each letter known. They teach a trunk what letters are."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw

from paleotype.io.scan import Grey
from paleotype.synthesis.damage import mottle
from paleotype.synthesis.drawing import repertoire
from paleotype.synthesis.fonts import Face, sized

LETTERS = "abcdefghijklmnopqrstuvxyzſ"
# Roughly as in Latin, with the rare letters made commoner.
FREQUENCIES = (8, 2, 4, 4, 10, 2.5, 2.5, 2, 9, 0.3, 0.3, 4, 4, 6, 6, 3, 2, 6, 4, 7, 7, 0.7, 0.8, 0.8, 0.5, 3)
SHORT_LETTERS = "xnmuc"
X_HEIGHT = 20  # on a sheet, which is about twice the size of a patch's text
BODY_WIDTH, BODY_HEIGHT = 80, 90
LEFT, BASELINE = 20, 58  # of a letter on its body
SHEET = 520
NIBS = (np.eye(3, dtype=np.uint8)[::-1], np.eye(2, dtype=np.uint8)[::-1], np.ones((2, 2), np.uint8))


@dataclass(frozen=True)
class DrawnLetter:
    """One drawn letter of a face."""

    letter: int  # its place in LETTERS
    ink: Grey
    width: float


@dataclass(frozen=True)
class Sheet:
    """Lines of random letters, from which patches are cut."""

    ink: Grey
    letters: Grey  # at each pixel, 1 + the place in LETTERS; 0 between words and lines


def draw_letters(face: Face) -> list[DrawnLetter]:
    """Draw each letter that the face has, at one x-height; none if it is not a Latin face."""
    drawn = repertoire(face, [LETTERS])
    if not drawn.issuperset(SHORT_LETTERS):
        return []
    height = np.median([-sized(face, 100).getbbox(letter, anchor="ls")[1] for letter in SHORT_LETTERS])
    font = sized(face, round(100 * X_HEIGHT / max(height, X_HEIGHT)))
    drawn_letters = []
    for letter in sorted(drawn):
        body = Image.new("L", (BODY_WIDTH, BODY_HEIGHT))
        ImageDraw.Draw(body).text((LEFT, BASELINE), letter, 255, font, anchor="ls")
        drawn_letters.append(
            DrawnLetter(LETTERS.index(letter), np.asarray(body), min(45, font.getlength(letter)))
        )
    return drawn_letters


def render_sheet(drawn_letters: list[DrawnLetter], random: np.random.Generator) -> Sheet:
    """Fill a sheet with lines of random letters, unevenly spaced as by a hand."""
    ink = np.zeros((SHEET + BODY_HEIGHT + 4, SHEET + BODY_WIDTH), np.uint8)
    letters = np.zeros_like(ink)
    chances = np.array([FREQUENCIES[each.letter] for each in drawn_letters])
    pitch, spacing, unsteady = random.uniform((36, 0.85, 0), (64, 1.05, 1.2))
    for line in np.arange(2, SHEET, pitch).astype(int):
        chosen = [
            drawn_letters[index] for index in random.choice(len(drawn_letters), 90, p=chances / chances.sum())
        ]
        spaces = random.uniform(3, 14, 90) * (random.random(90) < 0.2)
        widths = np.array([each.width for each in chosen]) * spacing + random.normal(0, 0.6 * unsteady, 90)
        ends = np.cumsum(np.maximum(widths, 3) + spaces).astype(int)
        tops = line + random.normal(0, unsteady, 90).clip(-2, 2).round().astype(int)
        for each, left, top in zip(chosen, [0, *ends[ends < SHEET]], tops, strict=False):
            body = ink[top : top + BODY_HEIGHT, left : left + BODY_WIDTH]
            np.maximum(body, each.ink, out=body)
            band = letters[top + BASELINE - X_HEIGHT - 4 : top + BASELINE + 4]
            band[:, left + LEFT : left + LEFT + int(each.width) + 1] = each.letter + 1
    broad = cv2.dilate(ink, NIBS[random.integers(len(NIBS))].copy()) if random.random() < 0.6 else ink
    soft = np.asarray(cv2.GaussianBlur(broad, (0, 0), random.uniform(0.7, 1.3)), np.uint8)
    return Sheet(soft, letters)


def cut_patch(sheet: Sheet, side: int, random: np.random.Generator) -> tuple[Grey, Grey]:
    """Cut a warped patch on uneven paper. Returns its pixels, and the letter at each of them."""

    def waves(pixels: int) -> np.ndarray:
        return mottle(side, side, side // pixels, random)

    down, across = np.mgrid[:side, :side] - side / 2
    step, stretch, tremor = random.uniform((1.7, 0.85, 0), (2.6, 1.2, 1.1))
    slant, slope = random.normal(0, (0.08, 0.02))
    centre = random.uniform(0.32 * SHEET, 0.75 * SHEET, 2)
    x = np.float32(centre[0] + step * (stretch * across + slant * down) + tremor * (waves(6) + waves(16)))
    y = np.float32(centre[1] + step * (down + slope * across) + tremor * (waves(6) + waves(16)))
    ink = cv2.remap(sheet.ink, np.asarray(x), np.asarray(y), cv2.INTER_LINEAR) / 255
    letters = cv2.remap(sheet.letters, np.asarray(x), np.asarray(y), cv2.INTER_NEAREST)
    paper = 215 + random.uniform(0, 8) * waves(12) + random.uniform(0, 6) * waves(3)
    pixels = paper - 170 * ink * (1 + random.uniform(0, 0.2) * waves(7))
    return pixels.clip(0, 255).astype(np.uint8), np.asarray(letters, np.uint8)
