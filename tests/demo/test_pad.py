"""The demo as a student uses it, with the bundled model: photographs, drawings, and what it says of them."""

import shutil

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

import paleotype
from paleotype.demo.primitives import PRIMITIVES, read_primitives
from paleotype.demo.samples import rendered_samples
from paleotype.io.decoding import scan_from_array
from paleotype.synthesis.characters import characters_of
from paleotype.synthesis.doodles import DOODLES
from paleotype.views.inputs import cut_inputs
from support import REAL_DATA
from support.archives import wait_until
from support.browser import PHONE, chromium, fits_the_screen, tab, watched  # noqa: F401
from support.demos import drag, on_pad, open_image, prepared, served, shown, timed, visit
from support.firefox import firefox_tab
from support.photographs import KINDS, dotted_letter, photograph

# ruff: noqa: F811

pytestmark = pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")

PHOTOGRAPHS = REAL_DATA / "awkward" / "glyph-photos"
# Strokes of points from 0 to 1: a headline, a stem and a ring; and a headline, a stem and a hooked stem.
RING = [(0.5 + 0.3 * np.sin(angle), 0.66 - 0.33 * np.cos(angle)) for angle in np.linspace(0, 2 * np.pi, 13)]
DRAWINGS = {
    "devanagari/thaa": [[(0, 0), (1, 0)], [(0.5, 0), (0.5, 0.33)], RING],
    "devanagari/pa": [[(0, 0), (1, 0)], [(0.8, 0), (0.8, 1)], [(0.2, 0), (0.2, 0.4), (0.4, 0.6), (0.8, 0.5)]],
}


@pytest.fixture(scope="module")
def model():
    return paleotype.load("glyphs")


@pytest.fixture(scope="module")
def glyphs(model):
    return {sample.label: sample.pixels for sample in rendered_samples(model)}


@pytest.fixture(scope="module")
def site(model, tmp_path_factory):
    with served(model, tmp_path_factory.mktemp("bundled")) as address:
        yield address


def best(tab):
    return next(iter(shown(tab, "#likeliest")))


def test_a_small_character_drawn_off_centre_with_the_mouse_is_recognised(tab, site):
    visit(tab, site)
    for label, strokes in DRAWINGS.items():
        tab.click("#clear")
        for stroke in strokes:
            drag(tab, np.array(stroke) * 0.2 + (0.7, 0.08))
        assert best(tab) == label


def test_a_finger_draws_on_a_phone_with_the_answer_in_view(chromium, site):
    with watched(chromium, PHONE) as phone:
        visit(phone, site)
        screen, pad = phone.context.new_cdp_session(phone), phone.locator("#pad").bounding_box()
        for stroke in DRAWINGS["devanagari/thaa"]:
            for number, (x, y) in enumerate(on_pad(phone, np.array(stroke) * 0.25 + (0.1, 0.65))):
                touch = {"type": "touchMove" if number else "touchStart", "touchPoints": [{"x": x, "y": y}]}
                screen.send("Input.dispatchTouchEvent", touch)
            with timed(phone):
                screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
            assert phone.locator("#pad").bounding_box() == pad
        expect(phone.locator("#said")).to_contain_text("DEVANAGARI LETTER TTHA")
        expect(phone.locator("#said")).to_contain_text("Devanagari script")
        expect(phone.locator("#character img")).to_have_attribute("alt", "ठ")
        for part in ("#character", "#said", "#pad", "#undo"):
            expect(phone.locator(part)).to_be_in_viewport(ratio=1)
        assert fits_the_screen(phone)
        phone.locator("#samples").scroll_into_view_if_needed()
        expect(phone.locator("#said")).to_be_in_viewport(ratio=1)


def test_the_character_is_found_in_each_kind_of_photograph_as_in_python(tab, site, model, glyphs):
    visit(tab, site)
    random = np.random.default_rng(0)
    for kind in KINDS:
        image = photograph(glyphs["devanagari/ka"], kind, random, 500, 380)
        open_image(tab, image)
        (expected,) = cut_inputs(scan_from_array(image, model.long_side), model.info.view).pixels
        assert np.abs(prepared(tab).astype(int) - expected).max() <= 1, kind
        assert "devanagari/ka" in shown(tab, "#likeliest"), kind


def test_a_small_character_in_a_large_photograph_is_read_finer_as_in_python(tab, site, model):
    visit(tab, site)
    image = np.full((1024, 2048), 220, np.uint8)
    image[300:460, 1500:1660] = np.minimum(cv2.resize(dotted_letter(), (160, 160)), 220)
    open_image(tab, image)
    (expected,) = cut_inputs(scan_from_array(image, model.long_side), model.info.view).pixels
    assert np.abs(prepared(tab).astype(int) - expected).max() <= 4


@pytest.mark.realdata
@pytest.mark.skipif(not PHOTOGRAPHS.is_dir(), reason="no photographs")
def test_photographs_of_handwriting_have_their_character_in_the_top_five(tab, site, model):
    visit(tab, site)
    in_browser = in_python = 0
    for path in sorted(PHOTOGRAPHS.iterdir()):
        label = path.stem.split("--")[1].replace("+", "/")
        with timed(tab):
            tab.set_input_files("#file", path)
        (answer,) = model.classify(path)
        in_browser += label in shown(tab, "#likeliest")
        in_python += label in sorted(answer.probabilities, key=answer.probabilities.get)[-5:]
    assert min(in_browser, in_python) >= 13


@pytest.mark.slow
def test_firefox_reads_a_photograph_too(site, model, glyphs, tmp_path):
    image = photograph(glyphs["devanagari/ka"], "ruled", np.random.default_rng(0), 400, 300)
    content = cv2.imencode(".png", image)[1].tolist()
    with firefox_tab(tmp_path / "profile") as firefox:
        firefox.goto(site)
        wait_until(lambda: firefox.evaluate("document.querySelector('#said').dataset.status"))
        firefox.evaluate(f"""((input, chosen) => {{
            chosen.items.add(new File([Uint8Array.from({content})], "a.png"));
            Object.assign(input, {{files: chosen.files}}).dispatchEvent(new Event("change"));
        }})(document.querySelector("#file"), new DataTransfer())""")
        likeliest = "document.querySelector('#likeliest li').dataset"
        wait_until(lambda: firefox.evaluate(f"{likeliest}.label") == "devanagari/ka")
        (answer,) = model.classify(image)
        assert float(firefox.evaluate(f"{likeliest}.probability")) == pytest.approx(
            answer.confidence, abs=0.01
        )


def test_the_status_is_that_of_classify(tab, site, model, glyphs):
    visit(tab, site)
    random = np.random.default_rng(0)
    images = [*list(glyphs.values())[::8], DOODLES["face"](random), np.full((64, 64), 200, np.uint8)]
    images += [np.ascontiguousarray(np.rot90(image)) for image in images[:6]]
    statuses = set()
    for image, answer in zip(images, model.classify(images), strict=True):
        open_image(tab, image)
        assert tab.locator("#said").get_attribute("data-status") == answer.status
        assert not answer.label or shown(tab, "#likeliest")[answer.label] == pytest.approx(
            answer.confidence, abs=0.01
        )
        statuses.add(answer.status)
    assert statuses == {"ok", "uncertain", "unfamiliar", "blank"}


def test_a_crop_picks_one_of_two_characters_and_can_be_undone(tab, site, glyphs):
    visit(tab, site)
    image = np.full((400, 400), 255, np.uint8)
    image[20:116, 20:116], image[280:376, 280:376] = glyphs["devanagari/ka"], glyphs["devanagari/pha"]
    open_image(tab, image)
    whole = prepared(tab)
    for corners, label in [
        ([(0, 0), (0.35, 0.35)], "devanagari/ka"),
        ([(1, 1), (0.65, 0.65)], "devanagari/pha"),
    ]:
        drag(tab, np.clip(corners, 0.01, 0.99))
        assert best(tab) == label
        with timed(tab):
            tab.click("#undo")
        assert np.array_equal(prepared(tab), whole)


def test_nothing_erases_a_drawing_or_a_photograph_for_good(tab, site):
    visit(tab, site)
    for stroke in DRAWINGS["devanagari/thaa"]:
        drag(tab, np.array(stroke) * 0.5 + 0.2)
    drawing = prepared(tab)
    tab.set_input_files("#file", {"name": "<b>.png", "mimeType": "image/png", "buffer": b"text"})
    expect(tab.locator("#refused")).to_contain_text("<b>.png is not an image")
    expect(tab.locator("#likeliest")).to_be_visible()

    open_image(tab, dotted_letter())
    opened = prepared(tab)
    drag(tab, [(0.5, 0.5), (0.51, 0.52)])  # a stray touch
    assert np.array_equal(prepared(tab), opened)
    for control in (tab.locator("#clear"), *tab.locator("#samples input").all()[3:6]):
        with timed(tab):
            control.click()
    for steps, expected in ((2, opened), (1, drawing)):
        for _ in range(steps):
            with timed(tab):
                tab.click("#undo")
        assert np.array_equal(prepared(tab), expected)


def test_with_own_samples_the_likeliest_keep_their_pictures_and_strokes_are_looked_up(
    tab, model, glyphs, tmp_path
):
    cv2.imwrite(str(tmp_path / "mine.png"), glyphs["devanagari/ba"])
    with served(model, tmp_path / "site", samples_from=tmp_path / "mine.png") as address:
        visit(tab, address)
    expect(tab.locator("#samples img")).to_have_count(1)
    characters = [label for label in shown(tab, "#likeliest") if label in glyphs]
    expect(tab.locator("#likeliest img")).to_have_count(len(characters))
    expect(tab.locator("#primitives li")).to_have_text(["headline", "stem", "ring", "slant"])
    expect(tab.locator("#primitives svg path")).to_have_count(4)
    expect(tab.locator("#strokes")).to_contain_text("looked up")


def test_every_character_has_stroke_primitives_that_can_be_drawn(model):
    table = read_primitives()
    assert set(table) == {each.text for each in characters_of(model.classes).values()}
    assert {name for names in table.values() for name in names} == set(PRIMITIVES)
