"""Explanations are tested for what they mean, on models whose reasons are known."""

import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import paleotype
from paleotype.cli import main
from paleotype.config.loading import load_model_config
from paleotype.config.schema import SplitConfig
from paleotype.data.reading import read_collection
from paleotype.data.splits import split_collection
from paleotype.explain.activation_maximisation import Pen, maximise_classes, maximise_filters
from paleotype.explain.explanation import Explanation
from paleotype.explain.headline import headline
from paleotype.explain.layers import OpenedModel
from paleotype.explain.logits import log_odds
from paleotype.explain.occlusion import occlude
from paleotype.explain.panel_picture import text_mask
from paleotype.explain.script_map import NO_TEXT, map_scripts
from paleotype.explain.subject import Subject, read_page
from paleotype.explain.text_regions import find_text_regions
from paleotype.heads import Head, softmax
from paleotype.inference.predictor import Model
from paleotype.io.pages import file_page
from paleotype.io.scan import Scan
from paleotype.networks.network import Network
from paleotype.parallel import Executor
from paleotype.synthesis.collections import render_collection
from paleotype.synthesis.fonts import default_faces
from paleotype.synthesis.pages import Hand, design_book, render_page
from paleotype.synthesis.words import mock_latin
from paleotype.taxonomy import Node
from paleotype.training.export import export, rebuild
from paleotype.training.metadata import described
from paleotype.training.train import train
from support import servers
from support.browser import PHONE, chromium, fits_the_screen, watched  # noqa: F401
from support.models import tiny_config

FACES = [default_faces()[index] for index in (0, 3)]  # a sans and an italic
HANDS = tuple(Hand(face, mock_latin()) for face in FACES)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds `pages` in two faces, `model.onnx` trained on them, and `mixed.png`."""
    folder = tmp_path_factory.mktemp("explain")
    render_collection(folder / "pages", FACES, books=8, pages=1, height=700, executor=Executor(1))
    collection = split_collection(read_collection(folder / "pages"), SplitConfig(validation=0, test=0), 0)
    config = load_model_config("patchnet", "sample", {})
    train(collection, config, folder / "model.onnx", executor=Executor(1))
    Image.fromarray(rendered(HANDS, 0).pixels).save(folder / "mixed.png")
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return Model(folder / "model.onnx", 1)


def rendered(hands, seed, **changes):
    random = np.random.default_rng([99, seed])
    return render_page(replace(design_book(hands, False, 1200, random), **changes), random)


def faces_mapped(model, pixels):
    """For each pixel, the place in FACES of the map's answer; negative where it gives none."""
    cells = map_scripts(model, Scan(pixels), model.info.heads[0]).cells
    places = np.array([[face.label for face in FACES].index(label) for label in model.classes])
    cells = np.where(cells >= 0, places[cells.clip(0)], cells).astype(np.int16)
    return cv2.resize(cells, pixels.shape[::-1], interpolation=cv2.INTER_NEAREST)


def explain(*arguments):
    return CliRunner().invoke(
        main, ["explain", *map(str, arguments), "--workers", "1"], catch_exceptions=False
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_map_of_two_faces_is_right_on_nine_tenths_of_the_text(model, seed):
    page = rendered(HANDS[:: 1 if seed % 2 else -1], seed)
    mapped = faces_mapped(model, page.pixels)
    written = page.faces >= 0
    truth = page.faces if seed % 2 else 1 - page.faces
    assert page.shares.min() > 0.15  # so that one answer for the whole page would fail
    assert (mapped == truth)[written].mean() >= 0.9
    assert (mapped[:20] == NO_TEXT).all()


def test_a_gloss_in_smaller_writing_stands_out(model):
    page = np.pad(rendered(HANDS[:1], 0, paper=230, ink=30).pixels, ((0, 0), (0, 260)), constant_values=230)
    other = rendered(HANDS[1:], 0, paper=230, ink=30, columns=1).pixels[200:420, 150:450]
    gloss = np.s_[400:540, -220:-30]
    page[gloss] = cv2.resize(other, (190, 140), interpolation=cv2.INTER_AREA)
    mapped = faces_mapped(model, page)
    assert (mapped[gloss] == 1).mean() > 0.7
    assert not (mapped[:, :-260] == 1).any()


def test_a_sideways_negative_is_mapped_upright_and_dark_on_light(tmp_path):
    roman = rendered((Hand(default_faces()[2], mock_latin()),), 0).pixels
    Image.fromarray(np.rot90(255 - roman)).save(tmp_path / "film.png")
    bundled = paleotype.load("latin")
    subject = Subject(
        bundled, bundled.info.heads[0], read_page(bundled, file_page(tmp_path / "film.png"), "film")
    )
    panel = Explanation(subject).map()[0]
    assert panel.legend[0].name == "print-roman"
    assert panel.picture.height > panel.picture.width
    assert np.median(panel.picture.convert("L")) > 180


def page_subject(model, path, **asked):
    return Subject(model, model.info.heads[0], read_page(model, file_page(path), path.name), **asked)


def with_taxonomy(model, *nodes):
    return Model(described(model.content, replace(model.info, taxonomy=list(nodes))), 1)


def test_a_page_in_two_scripts_says_so_first_even_if_its_answer_names_one(folder, model, tmp_path):
    subject = page_subject(model, folder / "mixed.png")
    answer = replace(subject.page.prediction, second_label=None, second_share=None)
    first, second = headline(replace(subject, asked_page=replace(subject.page, prediction=answer)))
    shares = [f"{entry.name} ({entry.amount} of the text)" for entry in Explanation(subject).map()[0].legend]
    assert first == f"Two scripts: {shares[0]}, {shares[1]}."
    assert answer.label in second

    Image.fromarray(rendered(HANDS[:1], 0).pixels).save(tmp_path / "one.png")
    (only,) = headline(page_subject(model, tmp_path / "one.png"))
    assert only.startswith(f"Best guess: {FACES[0].label}, ")


def test_the_headline_gives_the_path_to_the_safe_label(model, tmp_path):
    classes = (Node(name, "antiqua") for name in model.classes)
    Image.fromarray(rendered(HANDS[:1], 0).pixels).save(tmp_path / "one.png")
    subject = page_subject(
        with_taxonomy(model, Node("latin"), Node("antiqua", "latin"), *classes), tmp_path / "one.png"
    )
    assert headline(subject)[0] == "Safe label: none."
    page = replace(subject.page, prediction=replace(subject.page.prediction, safe_label="antiqua"))
    assert headline(replace(subject, asked_page=page))[0] == "Safe label: latin › antiqua."


def test_a_class_that_is_no_writing_is_left_off_the_map(model):
    page = rendered(HANDS, 0)
    nodes = Node(FACES[0].label, iso15924="Latn"), Node(FACES[1].label, iso15924="Zxxx")
    mapped = faces_mapped(with_taxonomy(model, *nodes), page.pixels)
    assert (mapped[page.faces == 0] == 0).mean() > 0.8
    assert (mapped[page.faces == 1] == NO_TEXT).mean() > 0.8


@pytest.mark.parametrize("seed", range(4))
def test_a_woodcut_is_not_taken_for_text(seed):
    random = np.random.default_rng(seed)
    page = rendered(HANDS[:1], seed, paper=230, ink=30, columns=1)
    pixels, cut = page.pixels.copy(), np.s_[500:, :]
    pixels[cut] = 230
    for centre in random.integers((0, 530), pixels.shape[::-1], (350, 2)):
        along = 28 * np.exp(1j * random.uniform(0, np.pi))
        for step in range(-3, 4):  # a patch of hatching
            middle = complex(*centre) + along * 0.22j * step
            ends = [(round(end.real), round(end.imag)) for end in (middle - along, middle + along)]
            cv2.line(pixels, *ends, 30, 2, cv2.LINE_AA)
    cells = np.any(
        [region.cells for region in find_text_regions(Scan(pixels), paleotype.load("latin").info.view)],
        axis=0,
    )
    found = cv2.resize(cells.astype(np.uint8), pixels.shape[::-1], interpolation=cv2.INTER_NEAREST)
    assert found[560:].mean() < 0.1
    assert found[:470][page.faces[:470] >= 0].mean() > 0.9


def test_frames_hide_no_ink_and_the_place_asked_about_is_marked(folder, model):
    plain, pointed = (
        np.asarray(Explanation(page_subject(model, folder / "mixed.png", at=at)).map()[0].picture).astype(int)
        for at in (None, (40, 60))
    )
    page = rendered(HANDS, 0).pixels
    page = cv2.resize(
        page, (round(page.shape[1] * len(plain) / len(page)), len(plain)), interpolation=cv2.INTER_CUBIC
    )
    ink = page < np.percentile(page, 1)
    assert (plain[:, : page.shape[1]][ink].max(axis=1) > 110).mean() < 0.001
    y, x = np.multiply(page.shape, (0.6, 0.4)).astype(int)
    reds = [(each[..., 0] > 100) & (each[..., 1] < 50) for each in (plain, pointed)]
    assert not reds[0].any()
    assert reds[1][y - 12 : y + 12, x - 12 : x + 12].mean() > 0.2


def test_a_page_of_a_zip_or_a_manifest_or_an_address_is_explained(folder, tmp_path):
    images = [servers.encoded(rendered((hand,), 0).pixels) for hand in HANDS]
    with zipfile.ZipFile(tmp_path / "book.zip", "w") as book:
        for number, image in enumerate(images):
            book.writestr(f"{number}.jpg", image)
    with servers.serving() as library:
        addresses = [library.add(f"/{number}.jpg", image) for number, image in enumerate(images)]
        manifest = library.add("/manifest.json", servers.manifest(addresses))
        sources = [
            [tmp_path / "book.zip", "--page", 2],
            [tmp_path / "book.zip/1.jpg"],
            [manifest, "--page", 2],
            addresses[1:],
        ]
        for source in sources:
            result = explain(*source, "-m", folder / "model.onnx", "-o", tmp_path / "out", "--show", "map")
            assert f"Best guess: {FACES[1].label}" in result.stdout, result.output
        assert not library.asked("0.jpg")
        assert "has 2 pages" in explain(manifest, "--page", 3).stderr


def test_a_collections_table_is_read_in_the_given_encoding(folder, tmp_path):
    (table := tmp_path / "labels.csv").write_text(f"path,label\n{folder / 'mixed.png'},устав\n", "cp1251")
    options = ["--collection", table, "--encoding", "cp1251", "-o", tmp_path / "out"]
    assert explain("-m", folder / "model.onnx", *options).exit_code == 0
    assert "устав" in (tmp_path / "out/index.html").read_text()


def scribble(random, mark=None):
    pixels = np.full((48, 48), 230, np.uint8)
    cv2.polylines(pixels, [random.integers(48, size=(5, 2))], False, 20, 1, cv2.LINE_AA)
    return pixels if mark is None else cv2.circle(pixels, mark, 3, 20, -1, cv2.LINE_AA)


def test_occlusion_finds_a_planted_mark():
    random = np.random.default_rng(0)
    config = tiny_config(**{"view.size": 48, "network.pooling": "mean"})
    torch.manual_seed(0)
    network = Network(config.network, 48, {"label": 2})
    optimiser = torch.optim.Adam(network.parameters(), 0.02)
    marked = torch.arange(16) % 2
    for _ in range(120):
        batch = [scribble(random, random.integers(5, 43, 2).tolist() if each else None) for each in marked]
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(torch.tensor(np.stack(batch)))[0], marked).backward()
        optimiser.step()
    head = Head("label", ["plain", "marked"])
    model = Model(export(network, config, [head]), 1)
    for mark in [(9, 38), (37, 12), (24, 30), (40, 40)]:
        pixels = scribble(random, mark)
        for target, find in ((1, np.argmax), (0, np.argmin)):
            y, x = divmod(find(occlude(model, pixels, head, target).losses), 48)
            assert np.hypot(x - mark[0], y - mark[1]) <= 5


def test_maximisation_raises_its_target_in_the_model_file_and_draws_strokes(model):
    network, pen, head = rebuild(model.content), Pen.of(model.info.view), model.info.heads[0]
    start, made = (maximise_classes(network, pen, 0, head, [0, 1], steps) for steps in (0, 40))
    before, after = (log_odds(model.run(each.pixels)["label"], head).diagonal() for each in (start, made))
    assert (after > np.maximum(before, 0) + 1).all()
    for pixels in made.pixels.astype(float):
        assert 0.05 < (pixels < 128).mean() < 0.5
        assert np.corrcoef(pixels[1:].ravel(), pixels[:-1].ravel())[0, 1] > 0.6  # noise has none

    opened = OpenedModel(model, 1)
    layer = opened.layers[1]
    start, made = (maximise_filters(network, pen, layer, [2, 5], steps) for steps in (0, 40))
    for number, *pair in zip([2, 5], start.pixels, made.pixels, strict=True):
        before, after = (opened.feature_maps(np.tile(half, (2, 2)))[layer][number].mean() for half in pair)
        assert after > before


def test_feature_maps_are_the_networks_own(model):
    pixels = rendered(HANDS, 0).pixels[300:396, 300:396].copy()
    maps, network, caught = OpenedModel(model, 1).feature_maps(pixels), rebuild(model.content), []
    for layer in maps:
        network.get_submodule(layer.last_module).register_forward_hook(
            lambda *given: caught.append(given[2].relu())
        )
    network(torch.tensor(pixels[None]))
    assert [layer.filters for layer in maps] == [64] * 5
    for own, expected in zip(maps.values(), caught, strict=True):
        np.testing.assert_allclose(own, expected[0].detach(), atol=1e-3)


def test_typical_and_similar_patches_are_of_the_right_face(folder, model):
    collection = read_collection(folder / "pages")
    item = collection.items[-1]
    subject = Subject(model, model.info.heads[0], read_page(model, item.ref, item.name))
    explanation = Explanation(subject, collection=collection, count=2, executor=Executor(1))
    for row in explanation.typical()[0].rows:
        assert [tile.caption.split("\n")[0] for tile in row.tiles] == [row.heading] * 2
    similar = [tile.caption.replace("\n", "/") for tile in explanation.similar()[0].rows[1].tiles]
    assert all(name.startswith(f"{item.label}/") for name in similar)
    assert len(set(similar) & {other.name for other in collection.items if other != item}) == 4


def test_a_row_of_typical_patches_is_not_filled_up_with_other_faces(folder, model):
    collection, subject = read_collection(folder / "pages"), Subject(model, model.info.heads[0])
    two = collection.having([collection.items[0], collection.items[-1]])
    rows = Explanation(subject, collection=two, executor=Executor(1)).typical()[0].rows
    assert [[tile.caption.split("\n")[0] for tile in row.tiles] for row in rows] == [
        [n] for n in model.classes
    ]

    one = collection.having(collection.items[:1])
    (panel,) = Explanation(subject, collection=one, executor=Executor(1)).typical()
    assert f"None was taken for {model.classes[1]}." in panel.caption


def test_augmented_inputs_change_more_with_strength(folder, model):
    subject = Subject(model, model.info.heads[0], read_page(model, file_page(folder / "mixed.png"), "mixed"))
    rows = Explanation(subject).augmented()[0].rows
    pixels = np.array([[tile.pixels for tile in row.tiles] for row in rows], float)
    changes = np.abs(pixels - pixels[0]).mean(axis=(1, 2, 3))
    assert 0 < changes[1] < changes[-1]
    assert ["trained" in row.heading for row in rows] == [False, False, True, False, False]


def test_pointing_at_a_place_explains_the_face_there(folder, model):
    faces, page = rendered(HANDS, 0).faces, read_page(model, file_page(folder / "mixed.png"), "mixed")
    for number, face in enumerate(FACES):
        depth = cv2.distanceTransform((faces == number).astype(np.uint8), cv2.DIST_L2, 3)
        y, x = np.divide(divmod(depth.argmax(), depth.shape[1]), depth.shape) * 100
        assert model.classes[Subject(model, model.info.heads[0], page, at=(x, y)).focus.target] == face.label


def test_a_page_alone_needs_no_training_library(folder, tmp_path):
    script = (
        "import sys; from paleotype.cli import main; main(sys.argv[1:], standalone_mode=False);"
        "assert not {'torch', 'matplotlib', 'onnx', 'sklearn', 'mlflow', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, "explain", folder / "mixed.png"], cwd=tmp_path, check=True)
    made = {path.name for path in (tmp_path / "explained/mixed").iterdir()}
    assert made == {".paleotype-written", "index.html", "map.png", "inputs.png", "occlusion.png"}


def test_every_part_makes_one_page_that_shows_names_as_text(folder, model, tmp_path, chromium):  # noqa: F811
    names = ["<b>$x_{ & </b>", "نسخ देवनागरी"]
    renamed = replace(model.info, heads=[replace(model.info.heads[0], classes=names)])
    (tmp_path / "model.onnx").write_bytes(described(model.content, renamed))
    image = shutil.copy(folder / "mixed.png", tmp_path / "f&amp;'1 {{x}}.png")
    options = ["--show", "all", "--collection", folder / "pages", "--count", "2", "--layer", "2"]
    result = explain(image, "-m", tmp_path / "model.onnx", "-o", tmp_path / "out", *options)
    assert (result.exit_code, "note" in result.output) == (0, False)
    assert len(list(tmp_path.glob("out/*.png"))) == 9
    alone = shutil.copy(tmp_path / "out/index.html", tmp_path / "alone.html")
    with watched(chromium, PHONE) as tab:
        tab.goto(alone.as_uri())
        assert tab.inner_text("h1") == image.name
        assert set(names) <= set(tab.locator(".legend bdi").all_inner_texts())
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth && image.alt)")
        assert fits_the_screen(tab)
        for key in ("Tab", "Tab", "Tab", "Enter"):
            tab.keyboard.press(key)
        assert tab.url.endswith("#occlusion")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--class", "uncial"], "no class 'uncial'. Give one of dejavu-sans"),
        (["--head", "font"], "no head 'font'"),
        (["--layer", "9"], "no layer '9'"),
        (["--layer", "1", "--filter", "64"], "Give 0 to 63"),
        (["--patch", "17"], "from 1 to 16"),
        (["--page", "2"], "there is no page 2"),
        (["--show", "similar"], "--collection"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(folder, tmp_path, options, said):
    result = explain(folder / "mixed.png", "-m", folder / "model.onnx", "-o", tmp_path / "out", *options)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert said in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_blank_page_and_a_users_own_picture_are_refused(folder, tmp_path):
    Image.new("L", (600, 800), 240).save(tmp_path / "inputs.png")
    before = (tmp_path / "inputs.png").read_bytes()
    assert "no writing was found" in explain(tmp_path / "inputs.png", "-o", tmp_path / "out").stderr
    assert (
        "was not written by paleotype"
        in explain(folder / "mixed.png", "-m", folder / "model.onnx", "-o", tmp_path).stderr
    )
    assert (tmp_path / "inputs.png").read_bytes() == before


@given(st.text(st.characters(), max_size=12))
def test_any_name_can_be_lettered(name):
    assert text_mask(f"a{name}", 12, 100).getbbox()


def test_markup_is_lettered_as_it_stands():
    assert text_mask("<b>x</b>").width > 4 * text_mask("x").width


@given(arrays(float, st.integers(2, 6), elements=st.floats(-8, 8)))
def test_log_odds_are_those_of_the_probabilities(scores):
    odds = log_odds(scores, Head("label", list("abcdef")[: len(scores)]))
    np.testing.assert_allclose(1 / (1 + np.exp(-odds)), softmax(scores))
