"""Random distortions of training inputs. This is the only module that imports Albumentations."""

import math
import random
import threading
from typing import Any

import albumentations as A
import cv2
import numpy as np

from paleotype.config.schema import AugmentationConfig
from paleotype.io.scan import Grey


class Augmenter:
    """Distorts a prepared input and crops it to the network's size. At strength 0 it only crops."""

    def __init__(self, config: AugmentationConfig, size: int) -> None:
        self.config, self.size = config, size
        self._by_thread: dict[int, A.Compose] = {}  # steps hold their random state

    def __call__(self, pixels: Grey, seed: int) -> Grey:
        if (thread := threading.get_ident()) not in self._by_thread:
            self._by_thread[thread] = _steps(self.config, self.size)
        steps = self._by_thread[thread]
        # `set_random_seed` would give every step the same numbers, so that all happened or none.
        steps.set_random_state(np.random.default_rng(seed), random.Random(seed))
        return steps(image=pixels)["image"]


def _steps(config: AugmentationConfig, size: int) -> A.Compose:
    geometry, ink, noise = (
        config.strength if own is None else own for own in (config.geometry, config.ink, config.noise)
    )
    steps = [*_geometry(config, geometry, size), *_ink(config, ink), *_noise(config, noise)]
    return A.Compose([step for step in steps if step.p > 0], is_check_shapes=False)


def _geometry(config: AugmentationConfig, strength: float, size: int) -> list[A.BasicTransform]:
    return [
        Warp(config, strength, size) if strength else A.CenterCrop(size, size),
        Wobble(config.wobble * strength, config.stretch * strength),
        A.HorizontalFlip(p=config.flip * strength),
    ]


def _ink(config: AugmentationConfig, strength: float) -> list[A.BasicTransform]:
    return [
        StrokeWidth(p=config.stroke_width * strength),
        ShowThrough(p=config.show_through * strength),
        Tone(config.gamma * strength, config.brightness * strength),
        Binarise(p=config.binarise * strength),
    ]


def _noise(config: AugmentationConfig, strength: float) -> list[A.BasicTransform]:
    blur = config.blur * strength
    return [
        A.GaussianBlur(sigma_limit=(blur / 3, blur), p=0.4 * (blur > 0)),
        Grain(config.grain * strength),
        A.ImageCompression(quality_range=(20, 70), p=config.jpeg * strength),
    ]


class Warp(A.ImageOnlyTransform):
    """Zooms, turns, slants and shifts. Unlike `A.Affine`, it computes only the pixels that the crop keeps."""

    def __init__(self, config: AugmentationConfig, strength: float, size: int) -> None:
        super().__init__(p=1)
        reaches = (
            config.zoom,
            math.radians(config.rotation),
            math.radians(config.shear),
            config.shift,
            config.shift,
        )
        self.reaches, self.size = [reach * strength for reach in reaches], size

    def apply(self, img: Grey, **params: Any) -> Any:
        zoom, turn, slant, *shift = (self.py_random.uniform(-reach, reach) for reach in self.reaches)
        cos, sin, lean = (1 + zoom) * math.cos(turn), (1 + zoom) * math.sin(turn), math.tan(slant)
        rows = (cos + lean * sin, lean * cos - sin), (sin, cos)
        before, after = (len(img) - 1) / 2, (self.size - 1) / 2  # the centre
        matrix = [
            (*row, after + move * len(img) - before * sum(row)) for row, move in zip(rows, shift, strict=True)
        ]
        # Linear interpolation would blur every training input, and no other.
        return cv2.warpAffine(
            img,
            np.array(matrix),
            (self.size, self.size),
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REPLICATE,
        )


class Tone(A.ImageOnlyTransform):
    """Changes gamma, contrast and brightness, through one look-up table."""

    LEVELS = np.linspace(0, 1, 256, dtype=np.float32)

    def __init__(self, gamma: float, brightness: float) -> None:
        super().__init__(p=float(gamma > 0 or brightness > 0))
        self.gamma, self.brightness = 1 + gamma, brightness

    def apply(self, img: Grey, **params: Any) -> Any:
        curve = self.LEVELS ** self.py_random.uniform(1 / self.gamma, self.gamma)
        contrast, light = (self.py_random.uniform(-self.brightness, self.brightness) for _ in range(2))
        return cv2.LUT(
            img, cv2.addWeighted(curve, 255 * (1 + contrast), curve, 0, 255 * light, dtype=cv2.CV_8U)
        )


class Grain(A.ImageOnlyTransform):
    """Adds the noise of a sensor or a film, up to `most` of white."""

    def __init__(self, most: float) -> None:
        super().__init__(p=0.4 * (most > 0))
        self.most = most

    def apply(self, img: Grey, **params: Any) -> Any:
        noise = self.random_generator.standard_normal(img.shape, np.float32)
        return cv2.addWeighted(img, 1, noise, 255 * self.py_random.uniform(0, self.most), 0, dtype=cv2.CV_8U)


class Wobble(A.ImageOnlyTransform):
    """Imitates another writer: makes the input wider or narrower, and bends it smoothly."""

    KNOTS = 4  # along a side

    def __init__(self, reach: float, stretch: float) -> None:
        super().__init__(p=float(reach > 0 or stretch > 0))
        self.reach, self.stretch = reach, stretch

    def apply(self, img: Grey, **params: Any) -> Any:
        side = len(img)
        knots = self.random_generator.uniform(-self.reach, self.reach, (self.KNOTS, self.KNOTS, 2)) * side
        places = cv2.resize(knots.astype(np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
        offsets = np.arange(side, dtype=np.float32) - (side - 1) / 2
        # One way is only ever narrowed, so that no ink leaves the input.
        squeeze = (1 + self.stretch) ** self.py_random.uniform(-1, 1)
        places[..., 0] += offsets * max(squeeze, 1) + (side - 1) / 2
        places[..., 1] += offsets[:, None] / min(squeeze, 1) + (side - 1) / 2
        return cv2.remap(img, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


class StrokeWidth(A.ImageOnlyTransform):
    """Makes the strokes broader or finer, by up to a pixel on each side."""

    def apply(self, img: Grey, **params: Any) -> Any:
        change = self.py_random.choice([cv2.erode, cv2.dilate])
        share = self.py_random.uniform(0.2, 0.7)
        changed = change(img, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
        return cv2.addWeighted(changed, share, img, 1 - share, 0)


class ShowThrough(A.ImageOnlyTransform):
    """Adds the other side of the leaf: faint, blurred and mirrored."""

    def apply(self, img: Grey, **params: Any) -> Any:
        reverse = np.roll(img[:, ::-1], self.py_random.randrange(len(img)), axis=0)
        shade = 255 - cv2.GaussianBlur(reverse, (0, 0), 1.5).astype(np.float32)
        return (img * (1 - shade * self.py_random.uniform(0.1, 0.4) / 255)).astype(np.uint8)


class Binarise(A.ImageOnlyTransform):
    """Imitates a black-and-white copy or a hard microfilm."""

    def apply(self, img: Grey, **params: Any) -> Any:
        level = cv2.threshold(img, 0, 255, cv2.THRESH_OTSU)[0] + self.py_random.uniform(-20, 20)
        hard = np.where(img > level, 230, 15).astype(np.uint8)
        return cv2.GaussianBlur(hard, (0, 0), self.py_random.uniform(0.4, 0.8))
