"""The demo, served and opened."""

import io
import math
import threading
from contextlib import contextmanager

import numpy as np
from PIL import Image

from paleotype.demo.serving import address_of, site_server
from paleotype.demo.site import write_site
from paleotype.reports.folders import Destination


@contextmanager
def served(model, folder, **options):
    """Gives the site's address."""
    with site_server(folder, write_site(model, Destination(folder, ["demo"]), **options).files) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield address_of(server)
        server.shutdown()


def visit(tab, address):
    tab.goto(address)
    tab.wait_for_selector("#demo:not([inert])")
    tab.wait_for_selector("#said:not(:has-text('Loading'))")


@contextmanager
def timed(tab, task="glyph"):
    """Waits until the page has done the task that the block set off."""
    tab.evaluate("performance.clearMeasures()")
    yield
    tab.evaluate(
        """(task) => new Promise((resolve) => new PerformanceObserver((entries) =>
            entries.getEntriesByName(task).length && resolve()
        ).observe({type: "measure", buffered: true}))""",
        task,
    )


def open_image(tab, pixels):
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
    with timed(tab):
        tab.set_input_files("#file", {"name": "a.png", "mimeType": "image/png", "buffer": content.getvalue()})


def on_pad(tab, points):
    """From shares of the pad to places in the window."""
    pad = tab.locator("#pad").bounding_box()
    return (np.array(points) * pad["width"] + (pad["x"], pad["y"])).tolist()


def drag(tab, points):
    """Over the pad, with the mouse."""
    first, *rest = on_pad(tab, points)
    tab.mouse.move(*first)
    tab.mouse.down()
    for point in rest:
        tab.mouse.move(*point)
    with timed(tab):
        tab.mouse.up()


def reds(tab, selector):
    """The red of each pixel of those canvases: (canvases, rows, columns)."""
    read = "(each) => [...each.getContext('2d').getImageData(0, 0, each.width, each.height).data]"
    levels = np.array(tab.eval_on_selector_all(selector, f"(all) => all.map({read})"), np.uint8)[:, ::4]
    return levels.reshape(len(levels), math.isqrt(levels.shape[1]), -1)


def prepared(tab):
    """The input that the model was given."""
    return reds(tab, "#prepared")[0]


def shown(tab, within):
    """Each class that is listed there, with its probability in full."""
    rows = tab.eval_on_selector_all(f"{within} li", "(rows) => rows.map((row) => ({...row.dataset}))")
    return {row["label"]: float(row["probability"]) for row in rows}
