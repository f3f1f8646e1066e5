"""Small ALTO and PAGE XML files, and a page that mixes Greek and Latin lines."""

from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

METADATA = (
    "<Metadata><Creator>a test</Creator><Created>2020-01-01T00:00:00</Created>"
    "<LastChange>2020-01-01T00:00:00</LastChange></Metadata>"
)
# The bundled model knows old Greek print and is unsure of this font, so tests narrow its choice.
ONLY = ["greek", "antiqua"]
VERSES = [
    ("Grek", "μήνιν άειδε θεά Πηληϊάδεω Αχιλήος ουλομένην ή μυρί"),
    ("Grek", "Αχαιοίς άλγε έθηκε πολλάς δ ιφθίμους ψυχάς Άϊδι"),
    ("Grek", "προΐαψεν ηρώων αυτούς δέ ελώρια τεύχε κύνεσσιν"),
    ("Latn", "Arma virumque cano, Troiae qui primus ab oris Italiam"),
    ("Latn", "fato profugus Laviniaque venit litora, multum ille et"),
    ("Latn", "terris iactatus et alto vi superum saevae memorem"),
]


def page_xml(body, size=(1000, 600), image="scan.png", version="2019-07-15"):
    return (
        f'<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/{version}">{METADATA}'
        f'<Page imageFilename="{image}" imageWidth="{size[0]}" imageHeight="{size[1]}">{body}</Page></PcGts>'
    )


def alto(body, page='WIDTH="1000" HEIGHT="600"', space="", unit="pixel", image="scan.png", version=4):
    namespace = f' xmlns="http://www.loc.gov/standards/alto/ns-v{version}#"' if version > 1 else ""
    unit = f"<MeasurementUnit>{unit}</MeasurementUnit>" if unit else ""
    return (
        f"<alto{namespace}><Description>{unit}"
        f"<sourceImageInformation><fileName>{image}</fileName></sourceImageInformation></Description>"
        f'<Layout><Page ID="p" PHYSICAL_IMG_NR="1" {page}><PrintSpace {space}>{body}</PrintSpace></Page>'
        "</Layout></alto>"
    )


def coords(left, top, right, bottom):
    return f'<Coords points="{left},{top} {right},{top} {right},{bottom} {left},{bottom}"/>'


def position(left, top, right, bottom):
    return f'HPOS="{left}" VPOS="{top}" WIDTH="{right - left}" HEIGHT="{bottom - top}"'


def verses_page(pitch=44, only=None):
    """Its pixels, and the box and baseline height of each verse. With `only`, the others are not drawn."""
    font = ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts/ttf/STIXGeneral.ttf", 34)
    image = Image.new("L", (1000, 600), 235)
    draw, lines = ImageDraw.Draw(image), []
    for number, (_, text) in enumerate(VERSES):
        baseline = 150 + pitch * number
        if only in (None, number):
            draw.text((40, baseline), text, 30, font, "ls")
        lines.append((draw.textbbox((40, baseline), text, font, "ls"), baseline))
    return np.asarray(image), lines


def verses_as_page_xml(lines, **options):
    body = "".join(f'<TextLine id="l{n}">{coords(*box)}</TextLine>' for n, (box, _) in enumerate(lines))
    corners = np.reshape([box for box, _ in lines], (-1, 2))
    around = coords(*corners.min(axis=0), *corners.max(axis=0))
    return page_xml(f'<TextRegion id="r">{around}{body}</TextRegion>', **options)


def verses_as_alto(lines):
    body = "".join(
        f'<TextLine ID="l{n}" {position(*box)}><String CONTENT=""/></TextLine>'
        for n, (box, _) in enumerate(lines)
    )
    return alto(f'<TextBlock ID="r" {position(20, 100, 990, 420)}>{body}</TextBlock>')
