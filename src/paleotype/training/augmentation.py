"""Augmentation. The only module that knows Albumentations."""

import random
from typing import Any

import albumentations as A
import cv2
import numpy as np

from paleotype.config.schema import AugmentationConfig
from paleotype.imaging.scan import Grey


class Augmenter:
    """Distorts a prepared input and crops it to the network's size. At strength 0 it only crops."""

    def __init__(self, config: AugmentationConfig, size: int) -> None:
        geometry, ink, noise = (
            config.strength if own is None else own for own in (config.geometry, config.ink, config.noise)
        )
        # Crop first what can be: the later steps then touch fewer pixels.
        steps = [
            *_geometry(config, geometry),
            A.CenterCrop(size, size),
            *_ink(config, ink),
            *_noise(config, noise),
        ]
        self.steps = A.Compose([step for step in steps if step.p > 0])

    def __call__(self, pixels: Grey, seed: int) -> Grey:
        # `set_random_seed` would give every step the same numbers, so that all happened or none.
        self.steps.set_random_state(np.random.default_rng(seed), random.Random(seed))
        return self.steps(image=pixels)["image"]


def _around(centre: float, reach: float) -> tuple[float, float]:
    return centre - reach, centre + reach


def _geometry(config: AugmentationConfig, strength: float) -> list[A.BasicTransform]:
    affine = A.Affine(
        scale=_around(1, config.zoom * strength),
        keep_ratio=True,
        translate_percent=_around(0, config.shift * strength),
        rotate=_around(0, config.rotation * strength),
        shear={"x": _around(0, config.shear * strength), "y": (0, 0)},
        interpolation=cv2.INTER_CUBIC,  # linear would blur every training input, and no other
        border_mode=cv2.BORDER_REPLICATE,
        p=float(strength > 0),
    )
    wobble = Wobble(config.wobble * strength, config.stretch * strength)
    return [affine, wobble, A.HorizontalFlip(p=config.flip * strength)]


def _ink(config: AugmentationConfig, strength: float) -> list[A.BasicTransform]:
    brightness, gamma = config.brightness * strength, 1 + config.gamma * strength
    return [
        StrokeWidth(p=config.stroke_width * strength),
        ShowThrough(p=config.show_through * strength),
        A.RandomGamma((100 / gamma, 100 * gamma), p=float(gamma > 1)),
        A.RandomBrightnessContrast(brightness, brightness, p=float(brightness > 0)),
        Binarise(p=config.binarise * strength),
    ]


def _noise(config: AugmentationConfig, strength: float) -> list[A.BasicTransform]:
    blur, grain = config.blur * strength, config.grain * strength
    return [
        A.GaussianBlur(sigma_limit=(blur / 3, blur), p=0.4 * (blur > 0)),
        A.GaussNoise(std_range=(0, grain), p=0.4 * (grain > 0)),
        A.ImageCompression(quality_range=(20, 70), p=config.jpeg * strength),
    ]


class Wobble(A.ImageOnlyTransform):
    """Another hand: wider or narrower, and smoothly bent."""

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
    """A broader or finer pen, by up to a pixel on each side."""

    def apply(self, img: Grey, **params: Any) -> Any:
        change = self.py_random.choice([cv2.erode, cv2.dilate])
        share = self.py_random.uniform(0.2, 0.7)
        changed = change(img, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
        return cv2.addWeighted(changed, share, img, 1 - share, 0)


class ShowThrough(A.ImageOnlyTransform):
    """The other side of the leaf: faint, blurred and mirrored."""

    def apply(self, img: Grey, **params: Any) -> Any:
        reverse = np.roll(img[:, ::-1], self.py_random.randrange(len(img)), axis=0)
        shade = 255 - cv2.GaussianBlur(reverse, (0, 0), 1.5).astype(np.float32)
        return (img * (1 - shade * self.py_random.uniform(0.1, 0.4) / 255)).astype(np.uint8)


class Binarise(A.ImageOnlyTransform):
    """A black-and-white copy or a hard microfilm."""

    def apply(self, img: Grey, **params: Any) -> Any:
        level = cv2.threshold(img, 0, 255, cv2.THRESH_OTSU)[0] + self.py_random.uniform(-20, 20)
        hard = np.where(img > level, 230, 15).astype(np.uint8)
        return cv2.GaussianBlur(hard, (0, 0), self.py_random.uniform(0.4, 0.8))
