"""Finding the text on a page: how far apart its lines are, their slope, and where they lie.

Writing is made of upright strokes, in lines. So the horizontal gradient, averaged over a narrow column
of the page, rises and falls once a line. Pictures, rulings, staves and page edges do not.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from paleotype.io.pixels import shrink
from paleotype.io.scan import Grey

Floats = NDArray[np.float32]

WORKING_PIXELS = 450_000  # enough to keep the lines of a double spread apart
STRIP = 12  # width of a column, in working pixels
PAPER_GRAIN = 2  # grey levels between neighbouring pixels that are not ink
SHORTEST_PITCH = 3
PLAINLY_REGULAR, SURELY_ROWS = 0.45, 0.8
OTHER_PITCH = 0.95  # the density of text that does not keep the page's rhythm
LETTER_SHARE = 0.4  # of the pitch, that ordinary letters fill
SNIPPET_LINES = 1.4  # a cut-out line with its ascenders, descenders and margins, in line pitches
# Lengths in stroke spacings, the usual distance from one upright stroke to the next.
TALLEST_LINE = 8.0
USUAL_PITCH, POSSIBLE_PITCHES = 3.6, (2.0, 8.0)
# A page has writing if marks of so many grey levels cover so much of it: a paragraph, a line or a word.
LEAST_WRITING = ((3, 0.02), (6, 0.0025), (20, 0.0003))
FADED_WRITING = (1, 0.06)  # likewise for upright strokes alone


@dataclass(frozen=True)
class Text:
    """The size, slope and place of the writing on a page."""

    pitch: float  # pixels from one line to the next
    letter_height: float  # of the band that most letters fill
    slope: float  # of the lines: pixels down for each pixel to the right
    light_ink: bool
    density: Floats  # a map of the page, from 0 (no text) to 1


def has_writing(page: Grey) -> bool:
    """Tell whether a page is anything but blank. Pictures and stamps count as writing here.

    Letters have edges both across and down, which the edge of a leaf, a fold or a ruling has not.
    """
    small, _ = _working_copy(page)
    if min(small.shape) < 8:
        return False
    inside = small if _is_cut_out(small) else _inside(small, 16)
    across, down = (
        cv2.blur(cv2.absdiff(inside[2:, 2:], before), (9, 9)) for before in (inside[2:, :-2], inside[:-2, 2:])
    )
    marks = np.minimum(across, down)
    return _covers(across, *FADED_WRITING) or any(_covers(marks, *least) for least in LEAST_WRITING)


def _covers(gradients: NDArray, contrast: int, share: float) -> bool:
    grain = int(np.percentile(gradients[::4, ::4], 10))
    return bool(np.count_nonzero(gradients > grain + contrast) > share * gradients.size)


def find_text(page: Grey, version: int = 2) -> Text | None:
    """Measure the writing on a page, or return None if it has no strokes at all.

    `version` is that of the view. The first goes by the rhythm of the rows alone, however faint.
    """
    small, factor = _working_copy(page)
    if min(small.shape) < 8:
        return None
    energy = _stroke_energy(small)
    if energy.max() < 1:
        return None
    cut_out = _is_cut_out(small)
    pitch, regularity = _pitch(energy, cut_out)
    if (
        version > 1
        and _runs_in_columns(small, regularity)
        and (text := find_text(np.ascontiguousarray(page.T)))
    ):
        return replace(text, slope=-text.slope, density=np.ascontiguousarray(text.density.T))
    one_line = cut_out and not _has_several_lines(len(small), pitch, regularity)
    # Where the lines do not repeat plainly, the distance between strokes gives a second opinion.
    doubtful = version > 1 and (one_line or regularity < PLAINLY_REGULAR)
    spacing = _stroke_spacing(page if cut_out else _inside(page, 6)) / factor if doubtful else 0
    if one_line and not (spacing and len(small) > TALLEST_LINE * spacing):
        return _snippet(page, small, energy, version)
    if spacing and not POSSIBLE_PITCHES[0] <= pitch / spacing <= POSSIBLE_PITCHES[1]:
        pitch, regularity = min(USUAL_PITCH * spacing, len(small) / 2), 0

    lines = _ripple(energy, pitch)
    density = _density(lines, pitch) if regularity > 0.12 else _scaled(_blur(np.abs(lines), 3, pitch))
    if version > 1:  # lines at another pitch are text too, and often in another script
        stripes = np.abs(_blur(lines, 4 * pitch / STRIP, pitch / 4))  # the grain of a picture cancels out
        density = np.maximum(density, OTHER_PITCH * _scaled(_blur(stripes, 1, 2 * pitch)))
    brightness = _ripple(_strip_means(small[:, 1:]), pitch)
    slope = _slope(lines * density, pitch, small.shape[1] / lines.shape[1])
    if (
        version > 1 and abs(slope) * small.shape[1] > len(small) / 2
    ):  # the slant of the letters in a wide crop
        slope = 0
    return Text(
        pitch=pitch * factor,
        letter_height=_letter_height(lines, density, pitch) * factor,
        slope=slope,
        # Between the lines is paper, whichever colour it has.
        light_ink=float((lines * brightness * density).sum()) > 0,
        density=density,
    )


def _working_copy(page: Grey) -> tuple[Grey, int]:
    """Return the page reduced, and by what factor."""
    factor = max(1, min(round((page.size / WORKING_PIXELS) ** 0.5), min(page.shape) // 32))
    return shrink(page, factor), factor


def _is_cut_out(small: Grey) -> bool:
    """A line or a paragraph, and not a page."""
    return small.shape[1] > 2.2 * len(small) or len(small) <= 256


def _inside(page: Grey, parts: int) -> Grey:
    """The page less a margin of one part in so many."""
    top, left = (side // parts for side in page.shape)
    return page[top : len(page) - top, left : page.shape[1] - left]


def _stroke_spacing(image: Grey) -> float:
    """The median distance from one upright stroke to the next, in the rows that cross most; else 0."""
    smooth = cv2.blur(image, (1, 3))
    relief = cv2.subtract(smooth, cv2.blur(smooth, (41, 1)), dtype=cv2.CV_16S)
    # A row's tone changes only at a clear step, so the grain of the paper makes no strokes.
    step = 0.3 * np.percentile(np.abs(relief[::4, ::4]), 99)
    rows, columns = np.nonzero(np.abs(relief[::2]) > step)
    dark = relief[::2][rows, columns] < 0
    starts = np.flatnonzero(dark[1:] & ~dark[:-1]) + 1
    rows, columns = rows[starts], columns[starts]
    crossed = np.bincount(rows, minlength=1)
    if crossed.max() < 6:
        return 0
    gaps = np.diff(columns[crossed[rows] >= 0.7 * np.percentile(crossed[rows], 90)])
    return float(np.median(gaps[gaps > 0]))  # the others are where a new row starts


def _stroke_energy(small: Grey) -> Floats:
    strokes = cv2.subtract(cv2.absdiff(small[:, 1:], small[:, :-1]), PAPER_GRAIN)  # type: ignore[call-overload]
    # The root keeps a black border or a woodcut from outweighing pale text.
    return np.sqrt(_strip_means(strokes))


def _runs_in_columns(small: Grey, regularity: float) -> bool:
    """As Chinese does, and any page that lies on its side. `regularity` is that of its rows."""
    if regularity > SURELY_ROWS or _is_cut_out(small) or _is_cut_out(small.T):
        return False
    of_columns = _pitch(_stroke_energy(np.ascontiguousarray(small.T)), cut_out=False)[1]
    return of_columns > 1.2 * max(regularity, PLAINLY_REGULAR)


def _strip_means(image: NDArray) -> Floats:
    height, width = image.shape
    strip = min(STRIP, width)
    columns = image[:, : width // strip * strip].astype(np.float32)
    return (columns.reshape(-1, strip) @ np.full(strip, 1 / strip, np.float32)).reshape(height, -1)


def _blur(values: Floats, strips: float, rows: float) -> Floats:
    return np.asarray(cv2.blur(values, (round(strips) | 1, round(rows) | 1)), np.float32)


def _ripple(values: Floats, pitch: float) -> Floats:
    return values - _blur(values, 1, pitch)


def _scaled(values: Floats) -> Floats:
    """From 0 to 1, where 1 is what ordinary text on this page reaches."""
    sample = values[::4]
    strong = sample[sample >= 0.4 * np.percentile(sample, 99.5)]
    return np.clip(values / (0.8 * np.median(strong) + 1e-6), 0, 1).astype(np.float32)


def _pitch(energy: Floats, cut_out: bool) -> tuple[float, float]:
    """The distance between lines, and how regular they are."""
    height = len(energy)
    profiles = _blur(energy, 3, 1)[:, ::2]
    if cut_out:
        return _period(profiles - profiles.mean(axis=0), height // 2)
    coarse = _period(_ripple(profiles, height / 8), height // 5)
    if coarse[1] >= PLAINLY_REGULAR:
        return coarse
    # Stanzas and the edges of a block can drown close lines. A look this fine would halve wide ones.
    return max(coarse, _period(_ripple(energy, height / 40), height // 5), key=lambda found: found[1])


def _period(profiles: Floats, longest: int) -> tuple[float, float]:
    """The first strong peak of the vertical autocorrelation, and how far it stands out."""
    length = cv2.getOptimalDFTSize(len(profiles) * 3 // 2)
    power = (np.abs(np.fft.rfft(profiles.T, length)) ** 2).sum(axis=0)
    curve = np.fft.irfft(power, length)[: max(longest, 6)]
    curve /= curve[0] + 1e-9

    lags = np.arange(SHORTEST_PITCH, len(curve) - 1)
    peaks = lags[(curve[lags] > curve[lags - 1]) & (curve[lags] >= curve[lags + 1])]
    # Measured from the trough half a period before, so that multiples of the pitch gain nothing.
    rises = np.array([curve[lag] - curve[lag // 3 : lag].min() for lag in peaks])
    if not len(peaks) or rises.max() < 0.05:
        # Nothing repeats, as on a title page: the width of the central peak is about one letter.
        return max(SHORTEST_PITCH, 4.0 * int(np.argmax(curve < 0.2))), 0.0
    first = int(np.argmax(rises >= 0.3 * rises.max()))
    before, top, after = curve[peaks[first] - 1 : peaks[first] + 2]
    return float(peaks[first] + 0.5 * (before - after) / (before - 2 * top + after)), float(rises[first])


def _has_several_lines(height: int, pitch: float, regularity: float) -> bool:
    # The parts of one tall line can seem to repeat, so under three lines it takes more evidence.
    least_regularity = 0.5 if height < 2.9 * pitch else 0.3
    return height > 2.5 * pitch and regularity > least_regularity


def _snippet(page: Grey, small: Grey, energy: Floats, version: int) -> Text:
    """One line or one word, which is scaled by the image's height."""
    edges = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]])
    pitch = len(page) / SNIPPET_LINES
    along = _scaled(energy.mean(axis=0, keepdims=True))
    light_ink = np.median(edges) < small.mean()
    if version > 1:  # the neighbouring lines can darken the edges, but paper is still the commoner tone
        darkest, middle, lightest = np.percentile(small, [2, 50, 98])
        light_ink &= middle - darkest < lightest - middle
    return Text(pitch, LETTER_SHARE * pitch, 0.0, bool(light_ink), along)


def _density(lines: Floats, pitch: float) -> Floats:
    """Where the page is like itself one line further down, and unlike itself half a line down."""
    whole, half = round(pitch), round(pitch / 2)
    lines = _blur(lines, max(1, pitch / STRIP), 1)
    neighbours = np.roll(lines, whole, 0) + np.roll(lines, -whole, 0)
    neighbours -= np.roll(lines, half, 0) + np.roll(lines, -half, 0)
    return _scaled(np.sqrt(np.maximum(_blur(lines * neighbours, 2 * pitch / STRIP, 1.5 * pitch), 0)))


def _letter_height(lines: Floats, density: Floats, pitch: float) -> float:
    """The share of each line in which strokes are thick on the ground."""
    values = _blur(lines, 2 * pitch / STRIP, 1)[::2][density[::2] > 0.8]
    if len(values) < 20:
        return LETTER_SHARE * pitch
    low, high = np.percentile(values, [10, 92])
    return pitch * float(np.mean(values > low + 0.6 * (high - low)))


def _slope(lines: Floats, pitch: float, strip: float) -> float:
    """From how far the lines' phase moves between one strip and the next."""
    frequencies = np.fft.rfftfreq(len(lines))
    band = np.fft.rfft(lines.T)[:, np.abs(frequencies * pitch - 1) < 0.25]
    turn = np.angle((band[1:] * band[:-1].conj()).sum())
    return float(np.clip(-turn / (2 * np.pi) * pitch / strip, -0.2, 0.2))
