"""The linear probe, with the default model's real trunk."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from paleotype.config.schema import SplitConfig
from paleotype.data.collection import Item
from paleotype.data.reading import read_collection
from paleotype.data.splits import split_collection
from paleotype.io.decoding import read_scan
from paleotype.io.pages import file_page
from paleotype.networks.network import Network
from paleotype.parallel import Executor
from paleotype.taxonomy import Node
from paleotype.training.export import stored_weights
from paleotype.training.features import DISTORTED
from paleotype.training.job import book_weights
from paleotype.training.ridge import Ridge, Summary
from paleotype.training.train import train
from support.models import probe_config

HERE = Executor(1)


@pytest.fixture(scope="module")
def collection(rendered_pages):
    """With a further head, and a taxonomy that groups the first two faces."""
    pages = read_collection(rendered_pages)
    first, second, third = pages.classes
    tree = (Node("pair"), Node(first, "pair", "Latn"), Node(second, "pair", "Latn"), Node(third))
    items = [replace(item, columns={"first": "yes" if item.label == first else "no"}) for item in pages.items]
    return split_collection(replace(pages.having(items), taxonomy=tree), SplitConfig(validation=0), seed=0)


def batch_sizes(patch):
    """Note the size of each batch that goes through the trunk, but for the export's example."""
    sizes, real = [], Network.features_and_embedding

    def noting(network, pixels):
        sizes.extend([] if torch.compiler.is_exporting() else [len(pixels)])
        return real(network, pixels)

    patch.setattr(Network, "features_and_embedding", noting)
    return sizes


@pytest.fixture(scope="module")
def trained(collection, tmp_path_factory):
    """Also gives the number of pages that went through the trunk."""
    config = probe_config(**{"heads.first.kind": "single", "target_precision": 0.6})
    with pytest.MonkeyPatch.context() as patch:
        calls = batch_sizes(patch)
        result = train(
            collection, config, tmp_path_factory.mktemp("probe") / "m.onnx", folds=4, executor=HERE
        )
    return result, sum(size > DISTORTED for size in calls)


def test_it_learns_every_head_and_the_taxonomy_travels_with_it(collection, trained):
    model, tests = trained[0].model, collection.part("test").items
    answers = list(model.classify(item.ref for item in tests))
    assert [answer.label for answer in answers] == [item.label for item in tests]
    assert [answer.heads["first"].label for answer in answers] == [item.columns["first"] for item in tests]
    assert model.taxonomy.lineage(collection.classes[0]) == ["pair", collection.classes[0]]
    assert {(curve.is_line, curve.level) for curve in model.info.calibration.curves} == {
        (is_line, level) for is_line in (False, True) for level in ("route", "class")
    }
    assert not trained[0].history


def test_a_page_goes_through_the_trunk_once_for_all_folds(collection, trained):
    assert trained[1] == len(collection.part("train"))


@pytest.mark.parametrize("quarters", [1, 2])
def test_it_notices_a_turned_page(collection, trained, quarters):
    item = collection.part("test").items[0]
    (answer,) = trained[0].model.classify(np.rot90(read_scan(item.ref).pixels, quarters))
    assert answer.label == item.label and f"turn of {360 - 90 * quarters}°" in answer.message


def test_a_long_book_counts_no_more_than_a_short_one():
    books = ["long"] * 50 + ["short", "other"]
    items = [
        Item(file_page(""), "", str(n), "b" if book == "other" else "a", book) for n, book in enumerate(books)
    ]
    weights = book_weights(items, class_balance=0)
    assert [weights[:50].sum(), *weights[50:]] == pytest.approx([1, 1, 1])
    # The two books of class a pull its logit equally at a point where they disagree.
    rows, targets = torch.zeros(52, 1), torch.tensor([[1.0]] * 50 + [[0.0], [0.0]])
    assert Ridge(rows, targets, torch.tensor(weights).float()).fit(1)[1].item() == pytest.approx(1 / 3)


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(2, 4), st.sampled_from([9, 80]))
def test_ridge_separates_classes_and_a_large_penalty_keeps_the_prior(seed, classes, count):
    generator, labels = torch.Generator().manual_seed(seed), torch.arange(count) % classes
    rows = torch.eye(12)[labels] + 0.05 * torch.randn(count, 12, generator=generator)
    problem, prior = (
        (rows, torch.eye(classes)[labels], torch.ones(count)),
        torch.randn(classes, 12, generator=generator),
    )
    weight, bias = Ridge(*problem).fit(0.03)
    assert torch.equal((rows @ weight.T + bias).argmax(1), labels)
    assert torch.allclose(Ridge(*problem, (prior, bias)).fit(1e7)[0], prior, atol=0.01)


def test_unseen_books_favour_a_good_starting_head_and_not_a_wrong_one():
    generator, truth = torch.Generator().manual_seed(0), torch.eye(3, 60)
    books = torch.arange(36) // 3
    hands = 0.15 * torch.randn(12, 60, generator=generator) * (truth.sum(0) == 0)
    rows = truth[books % 3] + hands[books] + 0.01 * torch.randn(36, 60, generator=generator)
    good, wrong = (
        Ridge(rows, torch.eye(3)[books % 3], torch.ones(36), (prior, torch.zeros(3)))
        for prior in (truth, truth.roll(1, 0))
    )
    names = list(map(str, books.tolist()))
    assert good.error_on_unseen(30, names) < good.error_on_unseen(0.03, names)
    assert wrong.error_on_unseen(30, names) > wrong.error_on_unseen(0.03, names)
    assert (
        wrong.error_on_unseen(0.03, names) / 12
        > 5 * wrong.error_on_unseen(0.03, list(map(str, range(36)))) / 36
    )


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_adding_to_a_stored_summary_equals_fitting_all_the_rows(seed):
    generator = torch.Generator().manual_seed(seed)
    rows, weights = torch.randn(60, 8, generator=generator) + 3, torch.rand(60, generator=generator) + 0.1
    targets = torch.eye(3)[torch.tensor([0, 1] * 25 + [2] * 10)]  # the last class comes later
    first = Ridge(rows[:50], targets[:50], weights[:50])
    summary = Summary.of_stored(first.summary(1e-4).stored())
    added = Ridge(rows[50:], targets[50:], weights[50:], first.fit(1e-4), summary).fit(1e-4)
    torch.testing.assert_close(added, Ridge(rows, targets, weights).fit(1e-4), atol=2e-3, rtol=0)


def test_a_second_trial_reads_only_its_distorted_copies_and_gives_what_it_would_alone(
    collection, tmp_path, monkeypatch
):
    few, cache = collection.having(collection.items[::3]), {}
    config = probe_config(**{"augmentation.strength": 0.9})
    alone = train(few, config, tmp_path / "m.onnx", executor=HERE).model
    train(few, probe_config(), tmp_path / "m.onnx", executor=HERE, cache=cache)
    sizes = batch_sizes(monkeypatch)
    again = train(few, config, tmp_path / "m.onnx", executor=HERE, cache=cache).model
    assert max(sizes) <= DISTORTED
    torch.testing.assert_close(stored_weights(again.content)[1], stored_weights(alone.content)[1])
