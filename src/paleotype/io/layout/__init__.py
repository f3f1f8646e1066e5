"""ALTO and PAGE XML files: reading their regions and lines, and writing answers into a copy."""

from paleotype.io.layout.alto import Alto
from paleotype.io.layout.document import Layout
from paleotype.io.layout.page_xml import PageXml

FORMATS: dict[str, type[Layout]] = {"alto": Alto, "page-xml": PageXml}
