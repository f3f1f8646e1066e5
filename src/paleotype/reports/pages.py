"""HTML pages, from the templates beside this file."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from paleotype.console import counted, listed
from paleotype.data.reading import page_name

TEMPLATES = Path(__file__).with_name("templates")


def render_page(template: str, **values: object) -> str:
    """Fill in a template. Every value is escaped, so users' text stays text."""
    page = _environment().get_template(template).render(**values)
    return page.encode(errors="backslashreplace").decode()  # a file's name need not be valid text


def joined_script(*names: str) -> dict[str, str]:
    """Join scripts into a template's `script` and `script_hash`, as a page on a disk can import none."""
    script = "\n".join((TEMPLATES / f"{name}.js").read_text("utf-8") for name in ("elements", *names))
    return {"script": script, "script_hash": integrity(script.encode())}


def integrity(content: bytes) -> str:
    """Return the hash by which a page tells a browser what it may run."""
    return f"sha256-{base64.b64encode(hashlib.sha256(content).digest()).decode()}"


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
        around_commands=re.compile("`(paleotype [^`]*)`").split,
        counted=counted,
        listed=listed,
        page_name=page_name,
        number="{:,.0f}".format,
        percent="{:.0%}".format,
    )
    return environment
