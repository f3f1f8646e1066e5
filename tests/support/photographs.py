"""Made-up photographs of a character: on ruled or squared paper, on a desk, under shadows."""

import cv2
import numpy as np

from paleotype.synthesis.damage import mottle

KINDS = ("plain", "small", "ruled", "squared", "dotted", "desk", "edge", "shadow", "chalk", "everything")


def dotted_letter(pen=8):
    """A made-up letter with a headline and a dot, dark on white."""
    image = np.full((240, 240), 255, np.uint8)
    points = np.array([[30, 60], [210, 60], [160, 60], [160, 210], [160, 130], [50, 130], [80, 195]])
    cv2.polylines(image, [points], False, 0, pen, cv2.LINE_AA)
    return cv2.circle(image, (130, 25), pen // 2 + 6, 0, -1)


def photograph(glyph, kind, random, height=800, width=600):
    """A grey JPEG's pixels, of a glyph that is given dark on white."""
    short = min(height, width)
    page = np.ones((height, width), np.float32)
    if kind in ("ruled", "squared", "dotted", "everything"):
        page *= _ruling(kind, page.shape, random)
    side = short * (random.uniform(0.08, 0.14) if kind == "small" else random.uniform(0.18, 0.42))
    roam = 0.3 if kind == "small" else 0.08
    middle = (0.5 + random.uniform(-roam, roam, 2)) * (width, height)
    page *= 1 - random.uniform(0.45, 0.9) * _ink(glyph, side, middle, page.shape)
    light = random.uniform(170, 240) * (1 - np.add.outer(*(_slope(n, random) for n in page.shape)))
    if kind == "chalk":
        page = 1.2 - page
    if kind in ("desk", "edge", "everything"):
        page = _on_desk(page, kind == "edge", random)
    if kind in ("shadow", "everything"):
        light = light * _shadow(page.shape, random)
    levels = cv2.GaussianBlur(page * light, (0, 0), random.uniform(0.5, 1.2) * short / 600)
    levels = np.clip(levels + random.normal(0, random.uniform(1, 5), page.shape), 0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], cv2.IMREAD_GRAYSCALE)


def _slope(length, random):
    return np.linspace(*random.uniform(0, 0.15, 2), length, dtype=np.float32)


def _ink(glyph, side, middle, shape):
    left, top, width, height = cv2.boundingRect((glyph < 128).view(np.uint8))
    scale = side / max(width, height)
    shift = middle - scale * np.array([left + width / 2, top + height / 2])
    motion = np.array([[scale, 0, shift[0]], [0, scale, shift[1]]])
    return cv2.warpAffine(255 - glyph, motion, shape[::-1], flags=cv2.INTER_CUBIC) / np.float32(255)


def _ruling(kind, shape, random):
    """Turned, and seen a little from the side."""
    y, x = np.mgrid[: shape[0], : shape[1]].astype(np.float32) / min(shape)
    turn, spacing = random.uniform(-0.2, 0.2), random.uniform(0.05, 0.18)
    depth = 1 + random.uniform(-0.08, 0.08) * x + random.uniform(-0.08, 0.08) * y
    half = random.uniform(0.001, 0.003)
    across, down = (
        np.abs((place / depth + random.random()) % spacing - spacing / 2)
        for place in (y + turn * x, x - turn * y)
    )
    distance = {"squared": np.minimum(across, down), "dotted": np.hypot(across, down) / 2}.get(kind, across)
    return 1 - random.uniform(0.15, 0.6) * np.clip((half - distance) * min(shape) + 0.5, 0, 1)


def _on_desk(page, one_edge, random):
    height, width = page.shape
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    inward = random.uniform(0.02, 0.17, (4, 2))
    if one_edge:
        inward = np.where(
            (corners == random.integers(2)) & (np.arange(2) == random.integers(2)), inward, -0.1
        )
    outline = (corners + inward * (1 - 2 * corners)) * (width, height)
    sheet = cv2.fillPoly(np.zeros(page.shape, np.uint8), [outline.astype(np.int32)], 1)
    wood = cv2.resize(
        random.standard_normal((height // 6, 5)), (width, height), interpolation=cv2.INTER_CUBIC
    )
    return np.where(sheet, page, random.uniform(0.15, 0.8) * (1 + random.uniform(0, 0.12) * wood))


def _shadow(shape, random):
    """Of a hand or a phone, from an edge towards the middle, perhaps over the character."""
    height, width = shape
    angle = random.uniform(0, 2 * np.pi)
    way = np.array([np.cos(angle), np.sin(angle)])
    ends = [
        ((0.5 + reach * way) * (width, height)).astype(int).tolist()
        for reach in (random.uniform(0.1, 0.4), 1)
    ]
    cover = cv2.line(np.zeros(shape, np.float32), *ends, 1, int(random.uniform(0.1, 0.5) * min(shape)))
    cover = cv2.blur(cover, (int(random.uniform(0.01, 0.08) * min(shape)),) * 2)
    return 1 - random.uniform(0.25, 0.55) * cover * (1 + 0.05 * mottle(width, height, 4, random))
