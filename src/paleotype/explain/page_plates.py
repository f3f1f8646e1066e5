"""The plates of a page's map, and of the inputs that gave its answer."""

import numpy as np

from paleotype.explain.map_picture import draw_map, legend
from paleotype.explain.plates import InapplicableError, Plate, Row, Tile
from paleotype.explain.subject import Subject
from paleotype.explain.writing import LOCAL_VIEWS


def map_plates(subject: Subject) -> list[Plate]:
    page, view = subject.page, subject.model.info.view.name
    if view == "glyph":
        raise InapplicableError("a glyph model reads one character, not a page. Try --show occlusion")
    if subject.page_map is None:
        raise InapplicableError(f"no lines of text were found in {page.name}. Try --show occlusion")
    local = view in LOCAL_VIEWS
    keys = legend(subject.page_map, subject.head.classes)
    picture = draw_map(page.scan, subject.page_map, keys, page.inputs.boxes if local else np.empty((0, 4)))
    caption = "The text that was found is outlined. " + (
        f"It was read in {len(subject.page_map.inputs.pixels)} overlapping {subject.nouns}, and each part"
        " has the letter of its class. The numbered squares gave the page's answer."
        if local
        else "This model reads a page as a whole, so it gives one answer for all of it."
    )
    plates = [Plate("map", "The script at each place", caption, picture=picture, keys=keys)]
    if local:
        answers = subject.outputs[subject.head.name].argmax(axis=1)
        tiles = [
            Tile(pixels, f"{number}: {subject.head.classes[answer]}")
            for number, (pixels, answer) in enumerate(zip(page.inputs.pixels, answers, strict=True), start=1)
        ]
        caption = "The numbered squares of the map as the model saw them, each with its own best guess."
        plates.append(Plate("inputs", f"The {subject.nouns} that were read", caption, [Row(tiles)]))
    return plates
