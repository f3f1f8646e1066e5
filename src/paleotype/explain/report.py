"""Writing an explanation: one page that holds everything, and a PNG file for each plate."""

from collections.abc import Sequence
from pathlib import Path

from paleotype.explain.plates import Plate
from paleotype.explain.sheets import draw_sheet
from paleotype.explain.subject import Page
from paleotype.files import whole_file
from paleotype.reports.folders import Destination
from paleotype.reports.pages import render_page
from paleotype.reports.thumbnails import faithful_uri


def write_report(
    destination: Destination, plates: Sequence[Plate], page: Page | None, model: str, notes: Sequence[str]
) -> Path:
    """Returns the folder."""
    files = {f"{plate.name}.png": plate for plate in plates}
    html = render_page(
        "explanation.html", plates=plates, page=page, model=model, notes=notes, address=faithful_uri
    )
    folder = destination.write_page(html, *files)
    source = f"{page.name}, read by {model}" if page else model
    for name, plate in files.items():
        with whole_file(folder / name) as partial:
            draw_sheet(plate, source).save(partial, compress_level=2)
    return folder
