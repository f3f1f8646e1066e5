"""Which models a new project compares."""

from paleotype.collection.items import Collection
from paleotype.collection.kinds import kind_of

STYLED = "glyphs with font, bold and italic"
MODELS = {
    "pages": ["patchnet", "lpq-svm", "baseline", "efficientnet", "vgg"],
    "snippets": ["patchnet", "lpq-svm", "lpq-knn", "lpq-forest", "lpq-vote", "lpq-mlp"],
    "glyphs": ["glyphnet", "glyph"],
    STYLED: ["branched", "glyphnet"],
}


def fitting_models(collection: Collection) -> tuple[str, list[str]]:
    """What the collection holds, in words, and the models for that."""
    kind: str = kind_of(collection)
    values = ({item.columns.get(name) for item in collection.items} for name in ("font", "bold", "italic"))
    if kind == "glyphs" and all(len(set(filter(None, found))) > 1 for found in values):
        kind = STYLED
    return kind, MODELS[kind]
