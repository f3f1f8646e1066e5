"""MLflow's own commands, run as a user runs them in a folder that has been renamed."""

import base64
import json

import pytest
import yaml

import paleotype
from support.projects import ACTIVATED, TINY_MODEL, eventually, fetch, free_port, run, runs, started

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(rendered_pages, tmp_path_factory):
    first = tmp_path_factory.mktemp("commands") / "first"
    first.mkdir()
    (first / "tiny.yaml").write_text(yaml.safe_dump(TINY_MODEL))
    run(first, "paleotype", "train", rendered_pages, "--model", "tiny.yaml", "-o", "model.onnx")
    return first.rename(first.with_name("renamed"))


def test_the_interface_finds_the_runs_and_their_pictures(folder):
    port = free_port()
    with started(folder, "mlflow", "ui", "--port", port, "--workers", 1):
        eventually(lambda: fetch(f"http://127.0.0.1:{port}/health"))
        (found,) = runs(None, "train", f"http://127.0.0.1:{port}")
        picture = fetch(f"http://127.0.0.1:{port}/get-artifact?path=curves.png&run_uuid={found.info.run_id}")
    assert picture.startswith(b"\x89PNG")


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
