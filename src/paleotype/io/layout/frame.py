"""The frame of a layout file: where on the scan its coordinates lie. A frame that is in doubt is refused."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paleotype.io.layout.document import LayoutError, LayoutPage, Points, Size, box_around

SHAPE_TOLERANCE = 0.03  # between the proportions of the scan and of the page that the file describes
PRINT_SPACE_TOLERANCE = 0.01  # closer, as the likeness is all that says that a print space is the whole page
LEAST_REACH = 0.8  # of the scan's width and height, by coordinates that are taken for its pixels
MOST_OFF_THE_PAGE = 0.25  # of the area of the regions and lines

# From fractions of the stored image to fractions of the upright one, for each EXIF orientation.
TO_UPRIGHT = {
    1: [[1, 0, 0], [0, 1, 0]],
    2: [[-1, 0, 1], [0, 1, 0]],
    3: [[-1, 0, 1], [0, -1, 1]],
    4: [[1, 0, 0], [0, -1, 1]],
    5: [[0, 1, 0], [1, 0, 0]],
    6: [[0, -1, 1], [1, 0, 0]],
    7: [[0, -1, 1], [-1, 0, 1]],
    8: [[0, 1, 0], [-1, 0, 1]],
}


@dataclass(frozen=True)
class Frame:
    """An affine map from a layout file's coordinates to fractions of the scan's width and height."""

    matrix: NDArray  # 2 by 3

    def place(self, points: Points, size: Size) -> Points:
        """Return the points in the pixels of the scan at this size."""
        return (points @ self.matrix[:, :2].T + self.matrix[:, 2]) * size

    def turned(self, quarters: int) -> "Frame":
        """Return the frame of the scan after so many quarter turns anticlockwise."""
        return Frame(np.array(TO_UPRIGHT[(1, 8, 3, 6)[quarters]]) @ np.vstack([self.matrix, (0, 0, 1)]))


def find_frame(page: LayoutPage, file_size: Size, shown_size: Size, orientation: int = 1) -> Frame:
    """Work out the frame of a page, or raise `LayoutError` with the cause of the doubt.

    `file_size` is in the file's own pixels, upright. If they are not square, `shown_size` has other
    proportions. Only some tools apply the EXIF `orientation` before they measure, so both ways are tried.
    """
    frames = []
    for turn in {1, orientation if orientation in TO_UPRIGHT else 1}:
        step = -1 if turn > 4 else 1
        if size := _page_size(page, file_size[::step], shown_size[::step]):
            frames.append((size, Frame(np.array(TO_UPRIGHT[turn]) / (*size, 1))))
    if len(frames) > 1:
        raise LayoutError(
            f"the scan has the EXIF orientation {orientation}, and the coordinates fit it whether or not"
            " that is applied; save the scan without the tag, the way up that the layout tool showed it"
        )
    if not frames:
        raise LayoutError(
            f"it describes a page of {page.size[0]:g} × {page.size[1]:g}, and the scan has another shape"
            if page.size
            else "it gives no size for its page, and the scale of its coordinates is in doubt;"
            " add the width and height to its Page element"
        )
    size, frame = frames[0]
    if _share_off_the_page(page, size) > MOST_OFF_THE_PAGE:
        raise LayoutError(
            f"much of its text lies outside its page of {size[0]:g} × {size[1]:g};"
            " give the page's size in the same unit as the regions"
        )
    return frame


def _page_size(page: LayoutPage, file_size: tuple[float, ...], shown: tuple[float, ...]) -> Size | None:
    """The size of the scan in the file's units, if the page fits the scan this way up."""

    def has_its_shape(size: Size, tolerance: float) -> bool:
        return any(math.isclose(size[0] / size[1], x / y, rel_tol=tolerance) for x, y in (file_size, shown))

    if page.size:
        return page.size if has_its_shape(page.size, SHAPE_TOLERANCE) else None
    space = box_around([page.print_space])
    if (
        len(space)
        and not space[0].any()
        and space[2].all()
        and has_its_shape(tuple(space[2]), PRINT_SPACE_TOLERANCE)
    ):
        return space[2][0], space[2][1]
    # Pixels of an unknown image. They are this one's if the text spreads over it as text does over a page.
    extent = box_around(
        [space, *(shape for each in page.segments() for shape in (each.outline, each.baseline))]
    )
    if not len(extent):
        return file_size[0], file_size[1]
    reach = extent[2] / file_size
    fits = page.in_pixels and reach.min() >= LEAST_REACH and reach.max() <= 1 + PRINT_SPACE_TOLERANCE
    return (file_size[0], file_size[1]) if fits else None


def _share_off_the_page(page: LayoutPage, size: Size) -> float:
    boxes = [box_around([each.outline]) for each in page.segments() if len(each.outline)]
    whole = sum(np.ptp(box, axis=0).prod() for box in boxes)
    on_the_page = sum(np.ptp(box.clip(0, size), axis=0).prod() for box in boxes)
    return 1 - on_the_page / whole if whole else 0.0
