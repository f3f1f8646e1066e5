"""Write a model's answers for a folder of images as an entry to the CLaMM competitions."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from paleotype.console import listed
from paleotype.errors import PaleotypeError
from paleotype.evaluation.clamm import belonging_row, column_numbers
from paleotype.evaluation.similarity import Space
from paleotype.inference.embeddings import Features, featureless, features_of
from paleotype.inference.predictor import Model
from paleotype.io.folders import find_images
from paleotype.io.pages import file_page
from paleotype.outputs import OutputFolder
from paleotype.parallel import Executor
from paleotype.spreadsheet import write_csv

FILES = BELONGING, ANSWERS, KEY, DISTANCES = ("belonging.csv", "answers.csv", "classes.csv", "distances.csv")
MOST_DISTANCES = 10_000  # images; their matrix is a file of over a gigabyte


def write_matrices(
    model: Model, images: Path, folder: Path, distances: bool, executor: Executor
) -> tuple[int, list[str]]:
    """Return the number of images, and notes on them."""
    outputs = OutputFolder(folder)
    for name in FILES:
        outputs.check(name)
    paths = list(find_images([images]))
    if not paths:
        raise PaleotypeError(f"{images} holds no images. Give the folder of scans.")
    if distances and len(paths) > MOST_DISTANCES:
        raise PaleotypeError(
            f"{len(paths):,} images are too many for a distance matrix. Give --no-distances."
        )
    names = [path.relative_to(images).as_posix() for path in paths]
    features = features_of(model, [file_page(path) for path in paths], executor)

    numbers = column_numbers(model.classes)
    rows = {
        name: belonging_row(list(each.prediction.probabilities.values()), numbers)
        for name, each in zip(names, features, strict=True)
    }
    columns = [f"SCRIPT_TYPE{number + 1}" for number in range(len(rows[names[0]]))]
    tables: dict[str, tuple[list[str], Iterable[Iterable[object]]]] = {
        BELONGING: (["FILENAME", *columns], ([name, *_short(row)] for name, row in rows.items())),
        ANSWERS: (["FILENAME", "SCRIPT_TYPE"], ([name, int(row.argmax()) + 1] for name, row in rows.items())),
        KEY: (["class", "SCRIPT_TYPE"], zip(model.classes, numbers, strict=True)),
    }
    if distances:
        matrix = zip(names, _distances(features), strict=True)
        tables[DISTANCES] = ["FILENAME", *names], ([name, *_short(row)] for name, row in matrix)
    else:
        outputs.remove(DISTANCES)  # an earlier run's would not go with these answers
    for name, table in tables.items():
        with outputs.write(name) as partial:
            write_csv(partial, *table)

    notes = [f"Every script has the same weight for {phrase}." for phrase in featureless(names, features)]
    if others := [name for name, number in zip(model.classes, numbers, strict=True) if number is None]:
        notes.append(f"The competition has no {listed(others)}; their weight is shared out among the rest.")
    return len(paths), notes


def _distances(features: Sequence[Features]) -> NDArray:
    """Cosine distances, scaled to sum to 1 as the competition asks. A blank page is like no other."""
    known = [place for place, each in enumerate(features) if each.embedding is not None]
    matrix = np.ones((len(features), len(features)))
    if known:
        points = Space.of(np.array([features[place].embedding for place in known], float)).points
        matrix[np.ix_(known, known)] = np.maximum(1 - points @ points.T, 0)
    np.fill_diagonal(matrix, 0)
    matrix /= matrix.sum() or 1
    return matrix


def _short(row: NDArray) -> list[float]:
    return [float(f"{value:.7g}") for value in row.tolist()]
