import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paleotype.config.loading import load_model_config
from paleotype.config.schema import ViewConfig
from paleotype.data import cache
from paleotype.data.collection import Item
from paleotype.data.reading import read_collection
from paleotype.errors import PaleotypeError
from paleotype.io.decoding import read_scan
from paleotype.io.pages import file_page
from paleotype.parallel import Executor
from paleotype.training.augmentation import Augmenter
from paleotype.training.job import book_weights
from paleotype.views.inputs import cut_inputs

VIEW = ViewConfig("patches", 40, training_inputs=3, margin=0.2)


def test_pages_are_cut_once_and_found_again_by_content(rendered_pages, monkeypatch):
    monkeypatch.setattr(cache, "SHARD_PAGES", 4)
    collection = read_collection(rendered_pages)
    cache.prepare(collection.having(collection.items[:10]), VIEW, Executor(1))

    gone = [replace(item, ref=file_page("gone.jpg")) for item in collection.items[:10]]
    moved = collection.having([*gone, *collection.items[10:]])
    prepared = cache.prepare(moved, VIEW, Executor(1))
    for item in collection.items:
        assert np.array_equal(
            prepared.inputs(item), cut_inputs(read_scan(item.ref), VIEW, training=True).pixels
        )
    assert len(pickle.dumps(prepared)) < 10_000
    with pytest.raises(PaleotypeError, match="cannot be read"):
        cache.prepare(moved, replace(VIEW, line_height=20), Executor(1))


@pytest.mark.parametrize("name", ["baseline", "efficientnet", "patchnet", "vgg"])
def test_strength_scales_augmentation_from_nothing(name, rendered_pages):
    config = load_model_config(name).augmentation
    image = read_scan(file_page(min(rendered_pages.rglob("*.jpg")))).pixels[100:180, 100:180]

    def change(strength):
        augment = Augmenter(replace(config, strength=strength), 64)
        return np.mean([np.abs(augment(image, seed).astype(int) - image[8:72, 8:72]) for seed in range(20)])

    assert 0 == change(0) < change(0.05) < change(1)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("wxyz")), min_size=1))
def test_books_are_drawn_evenly_however_many_pages_they_have(pages):
    items = [
        Item(file_page(""), "", str(number), label, book=book) for number, (label, book) in enumerate(pages)
    ]

    def shares(class_balance):
        weights = book_weights(items, class_balance)
        return weights / weights.sum()

    by_book = [shares(0)[[page == book for page in pages]].sum() for book in set(pages)]
    labels = {label for label, _ in pages}
    by_class = [shares(1)[[page[0] == label for page in pages]].sum() for label in labels]
    assert by_book == pytest.approx([1 / len(by_book)] * len(by_book))
    assert by_class == pytest.approx([1 / len(labels)] * len(labels))


@pytest.mark.parametrize("ending", ["pixels", "index"])
@pytest.mark.parametrize(
    "damage",
    [lambda b: bytes(len(b)), lambda b: b[: len(b) // 2 + 1], lambda b: b"", lambda b: b.replace(b"3", b"2")],
    ids=["zeroed", "cut short", "emptied", "altered"],
)
def test_damaged_inputs_are_cut_again(rendered_pages, tmp_path, monkeypatch, ending, damage):
    monkeypatch.setenv("PALEOTYPE_CACHE", str(tmp_path))
    collection = read_collection(rendered_pages)
    collection = collection.having(collection.items[:4])
    before = [cache.prepare(collection, VIEW, Executor(1)).inputs(item).copy() for item in collection.items]
    [file] = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(damage(file.read_bytes()))
    after = cache.prepare(collection, VIEW, Executor(1))
    assert np.array_equal([after.inputs(item) for item in collection.items], before)
