"""`paleotype demo`, and its site in Chromium."""

import os
import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from dataclasses import replace

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from playwright.sync_api import expect

from paleotype.cli import main
from paleotype.config.loading import load_model_config
from paleotype.demo import runtime
from paleotype.demo.samples import rendered_samples
from paleotype.demo.site import write_site
from paleotype.errors import PaleotypeError
from paleotype.explain import occlusion
from paleotype.explain.layers import OpenedModel
from paleotype.heads import Head, MultiLabelHead
from paleotype.inference.calibration import Calibration
from paleotype.inference.evidence import Evidence
from paleotype.inference.predictor import Model
from paleotype.io.scan import Scan
from paleotype.reports.folders import Destination
from paleotype.views.inputs import cut_inputs
from support.archives import running
from support.browser import PHONE, chromium, fits_the_screen, tab, watched  # noqa: F401
from support.demos import open_image, prepared, reds, served, shown, timed, visit

# ruff: noqa: F811

pytestmark = pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")

MARKUP = "</script><img src=x onerror=alert(1)>"
HEADS = [
    Head("label", ["capital-a", "b", MARKUP, "=1+1", "نسخ", "digit-seven"]),
    Head("font", ["serif", "sans"]),
    MultiLabelHead("<i>strokes", ["loop", "hook", "bar"]),
]


@pytest.fixture(scope="module")
def model():
    """Untrained, with three heads and a temperature for everything."""
    import torch

    from paleotype.networks.network import Network
    from paleotype.training.export import export
    from paleotype.training.metadata import described

    small = {"network": {"name": "convnet", "blocks": [[4], [6]]}, "view": {"frame": 0.5, "pen": 0.1}}
    config = load_model_config("glyphnet", "sample", small)
    torch.manual_seed(0)
    network = Network(config.network, config.view.size, {head.name: len(head.classes) for head in HEADS})
    content = export(network, config, HEADS)
    temperatures = {name: 0.2 + 0.1 * place for place, name in enumerate(HEADS[0].classes)}
    calibration = Calibration(temperatures, head_temperatures={"font": 0.3, "<i>strokes": 0.5})
    info = replace(Model(content, 1).info, calibration=calibration, provenance={"collection": "unpublished"})
    return Model(described(content, info), 1)


@pytest.fixture(scope="module")
def site(model, tmp_path_factory):
    with served(model, tmp_path_factory.mktemp("site")) as address:
        yield address


def assert_equal_to_python(tab, model):
    outputs = model.run(prepared(tab)[None])
    evidence = Evidence(outputs["label"], 0, others={head: outputs[head.name] for head in model.other_heads})
    answer = model.judge(evidence)
    likeliest = sorted(answer.probabilities, key=answer.probabilities.get, reverse=True)[:5]
    assert list(shown(tab, "#likeliest")) == likeliest
    assert shown(tab, "#likeliest") == pytest.approx(
        {n: answer.probabilities[n] for n in likeliest}, abs=1e-4
    )
    assert tab.locator("#heads section").count() == len(answer.heads)
    for place, head in enumerate(answer.heads.values(), 1):
        assert shown(tab, f"#heads section:nth-child({place})") == pytest.approx(head.probabilities, abs=1e-4)


def test_every_head_equals_pythons_with_no_network_once_loaded(tab, model, site):
    visit(tab, site)
    tab.context.set_offline(True)
    assert tab.locator("#samples img").evaluate_all("(all) => all.map((image) => image.alt)") == [
        "capital-a",
        "b",
        "digit-seven",
    ]
    assert_equal_to_python(tab, model)
    tab.locator("#samples input").first.focus()
    before = prepared(tab)
    with timed(tab):
        tab.keyboard.press("ArrowRight")
    assert not np.array_equal(prepared(tab), before)
    assert_equal_to_python(tab, model)
    expect(tab.locator("#heads h3").last).to_contain_text("<i>strokes")


@pytest.fixture(params=["thickened", "sharpened"])
def viewing(request, model, tmp_path):
    """The model and its site, with each branch of the view."""
    if request.param == "thickened":
        yield model, request.getfixturevalue("site")
        return
    from paleotype.training.metadata import described

    other = Model(described(model.content, replace(model.info, view=replace(model.info.view, pen=0))), 1)
    with served(other, tmp_path) as address:
        yield other, address


def test_the_view_agrees_with_pythons(tab, viewing):
    model, site = viewing
    visit(tab, site)
    random = np.random.default_rng(0)
    for number, character in enumerate("Aij%e=Wg7?"):
        height, width = random.integers(40, 300, 2)
        page = np.tile(np.linspace(235, 235 - 8 * number, width), (height, 1)).astype(np.uint8)
        size = min(height, width) * random.uniform(0.008, 0.02)
        cv2.putText(page, character, (width // 4, 3 * height // 4), cv2.FONT_HERSHEY_SIMPLEX, size, 30, 1)
        page[:1] = 40 if number % 3 == 0 else page[:1]  # the line of a form's box
        page = np.clip(page + random.normal(0, 3, page.shape), 0, 255).astype(np.uint8)
        page = 255 - page if number % 2 else page
        open_image(tab, page)
        (expected,) = cut_inputs(Scan(page), model.info.view).pixels
        assert np.abs(prepared(tab).astype(int) - expected).max() <= 1, character


@pytest.mark.slow
def test_a_large_photograph_and_white_ink_on_nothing_give_the_same_glyph(tab, model, site):
    visit(tab, site)
    glyph = rendered_samples(model)[0].pixels
    (expected,) = cut_inputs(Scan(glyph), model.info.view).pixels
    large = cv2.resize(glyph, (1500, 1500), interpolation=cv2.INTER_CUBIC)
    for picture in (
        np.dstack([large, large, large // 2]),
        np.dstack([np.full_like(glyph, 255), 255 - glyph]),
    ):
        open_image(tab, picture)
        assert np.corrcoef(prepared(tab).ravel(), expected.ravel())[0, 1] > 0.9
    dragged = tab.evaluate_handle("new DataTransfer()")
    dragged.evaluate("(dragged) => dragged.items.add(new File(['text'], '<b>.png'))")
    tab.dispatch_event("#pad", "drop", {"dataTransfer": dragged})
    expect(tab.locator("#refused")).to_contain_text("<b>.png is not an image")


def test_feature_maps_and_the_sweep_are_pythons(tab, model, site, monkeypatch):
    visit(tab, site)
    pixels = prepared(tab)
    for maps in OpenedModel(model).feature_maps(pixels).values():
        expect(tab.locator("#maps canvas")).to_have_count(len(maps))
        expected = 255 - 235 * maps / np.maximum(maps.max(axis=(1, 2), keepdims=True), 1e-6)
        assert np.abs(reds(tab, "#maps canvas") - expected).max() <= 1
        tab.click("#deeper")

    with timed(tab, "sweep"):
        tab.click("#sweep")
    expect(tab.locator("#swept")).to_contain_text("Swept for")
    falls = tab.evaluate(
        """async (pixels) => {
            const {network, settings} = await import("./assets/main.js");
            const {sweep} = await import("./assets/occlusion.js");
            const steps = sweep(network, Uint8Array.from(pixels), settings.heads[0], 1);
            return [...(await Array.fromAsync(steps)).at(-1).falls];
        }""",
        pixels.ravel().tolist(),
    )
    monkeypatch.setattr(occlusion, "PLACES", 7)
    monkeypatch.setattr(occlusion, "COVER", 1 / 4)
    losses = occlusion.occlude(model, pixels, HEADS[0], 1).losses
    assert falls == pytest.approx(losses.ravel().tolist(), abs=np.abs(losses).max() / 100)


@pytest.mark.slow
def test_with_cdn_the_runtime_is_linked_and_checked(tab, model, tmp_path, monkeypatch):
    published = {runtime.CDN + part.packaged: content for part, content in runtime.fetch_runtime().items()}
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PALEOTYPE_CACHE", str(tmp_path / "cache"))
    with pytest.raises(PaleotypeError, match=r"Install Node\.js, or use --cdn"):
        runtime.fetch_runtime()

    def stand_in(route):
        kind = "application/wasm" if route.request.url.endswith("wasm") else "text/javascript"
        route.fulfill(
            body=published[route.request.url], content_type=kind, headers={"Access-Control-Allow-Origin": "*"}
        )

    tab.route(f"{runtime.CDN}*", stand_in)
    with served(model, tmp_path / "site", cdn=True) as address:
        visit(tab, address)
        assert_equal_to_python(tab, model)
    files = [path for path in (tmp_path / "site").rglob("*") if path.is_file()]
    assert not any("onnxruntime" in path.name or b"unpublished" in path.read_bytes() for path in files)
    tab.goto((tmp_path / "site/index.html").as_uri())
    expect(tab.locator("#said")).to_contain_text("--serve")


@pytest.mark.slow
def test_the_command_serves_the_site_and_nothing_else(model, tmp_path):
    (tmp_path / "model.onnx").write_bytes(model.content)
    (tmp_path / "mine/b").mkdir(parents=True)
    Image.fromarray(rendered_samples(model)[1].pixels).save(tmp_path / "mine/b/private-name.jpg")
    command = [
        sys.executable,
        "-m",
        "paleotype",
        "demo",
        "model.onnx",
        "-o",
        ".",
        "--samples",
        "mine",
        "--serve",
    ]
    options = {
        "cwd": tmp_path,
        "env": os.environ | {"BROWSER": "true"},
        "stdout": subprocess.PIPE,
        "text": True,
    }
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with running(command, **options) as process:
        address = process.stdout.readline().split()[3]
        assert address.startswith("http://127.0.0.1:")
        page = fetch(address).read().decode()
        assert page.count("<img") == page.count('alt="b"') == 1
        assert "private-name" not in page
        with pytest.raises(urllib.error.HTTPError, match="404"):
            fetch(f"{address}model.onnx")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["latin"], "runs glyph models"), (["--port=8000"], "Add --serve"), ([], "not written by paleotype")],
)
def test_mistakes_are_one_line(tmp_path, arguments, words):
    (tmp_path / "index.html").write_text("mine")
    done = CliRunner().invoke(main, ["demo", "-o", str(tmp_path), *arguments])
    assert (done.exit_code, done.output.count("\n")) == (1, 1)
    assert words in done.output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_site_is_built_again_unless_one_of_its_files_was_edited(model, tmp_path):
    destination = Destination(tmp_path, ["demo"])
    for _ in range(2):
        write_site(model, destination, cdn=True)
    (tmp_path / "assets/main.js").write_text("mine")
    with pytest.raises(PaleotypeError, match=r"main\.js has been changed"):
        write_site(model, destination, cdn=True)
    assert (tmp_path / "assets/main.js").read_text() == "mine"
