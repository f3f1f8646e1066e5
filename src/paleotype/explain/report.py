"""Writing an explanation: one page that holds everything, and a PNG file for each plate."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

from numpy.typing import NDArray
from PIL import Image

from paleotype.explain.plates import Plate
from paleotype.explain.sheets import draw_sheet
from paleotype.explain.subject import Page
from paleotype.files import whole_file, write_whole
from paleotype.reports.pages import PAGE, check_report_folder, render_page

LARGEST_PNG = 256  # along a side; anything larger goes into the page as JPEG


def write_report(
    folder: Path, plates: Sequence[Plate], page: Page | None, model: str, notes: Sequence[str]
) -> list[Path]:
    """Returns the files: the pictures, and then the page."""
    files = [folder / f"{plate.name}.png" for plate in plates]
    check_report_folder(folder, *(file.name for file in files))
    # First, since it marks the folder as a report's, which a run that is interrupted must do too.
    html = render_page(
        "explanation.html", plates=plates, page=page, model=model, notes=notes, address=_address
    )
    write_whole(folder / PAGE, html)
    source = f"{page.name}, read by {model}" if page else model
    for plate, file in zip(plates, files, strict=True):
        with whole_file(file) as partial:
            draw_sheet(plate, source).save(partial, compress_level=2)
    return [*files, folder / PAGE]


def _address(pixels: NDArray | Image.Image) -> str:
    picture = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    kind, content = "png" if max(picture.size) <= LARGEST_PNG else "jpeg", io.BytesIO()
    picture.save(content, kind, quality=85, subsampling=0)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
