"""MLflow's own commands, run as a user runs them in a folder that has been renamed."""

import base64
import json
import subprocess

import pytest
import yaml
from playwright.sync_api import expect

import paleotype
from support.browser import launched
from support.projects import ACTIVATED, TINY_MODEL, eventually, fetch, free_port, run, runs, started

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(rendered_pages, tmp_path_factory):
    first = tmp_path_factory.mktemp("commands") / "first"
    first.mkdir()
    (first / "tiny.yaml").write_text(yaml.safe_dump(TINY_MODEL))
    run(first, "paleotype", "train", rendered_pages, "--model", "tiny.yaml", "-o", "model.onnx")
    return first.rename(first.with_name("renamed"))


def test_the_printed_link_shows_the_score_dataset_and_model_without_a_click(folder, rendered_pages):
    port = free_port()
    with (
        started(folder, "paleotype", "ui", "--port", port, stdout=subprocess.PIPE) as server,
        launched() as browser,
    ):
        name, link = server.stdout.readline().decode().split()
        eventually(lambda: fetch(f"http://127.0.0.1:{port}/health"))
        (found,) = runs(None, "train", f"http://127.0.0.1:{port}")
        picture = fetch(f"http://127.0.0.1:{port}/get-artifact?path=curves.png&run_uuid={found.info.run_id}")
        page = browser.new_page(viewport={"width": 1600, "height": 900})
        page.route(
            lambda address: not address.startswith(f"http://127.0.0.1:{port}"), lambda route: route.abort()
        )
        page.goto(link, timeout=180_000)
        loss = f"{found.data.metrics['validation_log_loss']:.10f}"[:4]
        shown = {
            "metrics.`validation_log_loss`": loss,
            "attributes.`Dataset`": rendered_pages.name,
            "attributes.`Models`": "tiny",
        }
        for column, text in shown.items():
            cell = page.locator(f'.ag-cell[col-id="{column}"]', has_text=text)
            expect(cell).to_be_in_viewport(timeout=180_000)
    assert name == f"{rendered_pages.name}:" and picture.startswith(b"\x89PNG")


def test_the_champion_is_served_and_classifies_alike(folder, rendered_pages):
    page, port = min(rendered_pages.rglob("*.jpg")), free_port()
    (expected,) = paleotype.load(folder / "model.onnx").classify([page])
    champion = f"models:/{rendered_pages.name}@champion"
    assert expected.label in run(folder, "paleotype", "classify", page, "-m", champion)

    images = [page.read_bytes(), str(page).encode()]
    request = {"dataframe_records": [{"image": base64.b64encode(image).decode()} for image in images]}
    serve = ["mlflow", "models", "serve", "-m", champion, "--env-manager", "local", "--port", port]
    with started(folder, *serve, PATH=ACTIVATED):
        eventually(lambda: fetch(f"http://127.0.0.1:{port}/ping"))
        answer = fetch(f"http://127.0.0.1:{port}/invocations", json.dumps(request).encode())
    served, path_only = json.loads(answer)["predictions"]
    assert served["probabilities"] == pytest.approx(expected.probabilities)
    assert path_only["status"] == "unreadable"
