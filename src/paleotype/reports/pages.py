"""Self-contained HTML pages, from the templates beside this file."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from paleotype.collection.reading import page_name
from paleotype.errors import PaleotypeError
from paleotype.wording import counted, listed

PAGE = "index.html"
MARK = b'<meta name="generator" content="paleotype">'


def render_page(template: str, **values: object) -> str:
    page = _environment().get_template(template).render(**values)
    return page.encode(errors="backslashreplace").decode()  # a file's name need not be valid text


def check_report_folder(folder: Path, *others: str) -> None:
    """Refuse a folder where a report's page or `others` would replace files that paleotype did not write."""
    if folder.exists() and not folder.is_dir():
        raise PaleotypeError(f"{folder} is a file. Name a folder for the report.")
    page = folder / PAGE
    taken = [name for name in (PAGE, *others) if (folder / name).exists()]
    if taken and not (page.is_file() and MARK in page.read_bytes()):
        raise PaleotypeError(
            f"{folder} has a {taken[0]} that is not from a paleotype report. Name another folder."
        )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("paleotype.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=counted,
        listed=listed,
        page_name=page_name,
        number="{:,.0f}".format,
        percent="{:.0%}".format,
    )
    return environment
