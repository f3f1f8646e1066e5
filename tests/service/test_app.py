"""`paleotype serve` as its clients see it, on loopback."""

import http.client
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from types import SimpleNamespace

import httpx
import pytest
from click.testing import CliRunner

from paleotype.cli import main
from paleotype.service.mlflow_model import ServedModel
from paleotype.service.openapi import FIELDS
from support import scans
from support.archives import make_archive, running, shared_model, wait_until
from support.browser import chromium, tab  # noqa: F401
from support.pdfs import grey, pdf

OF_THE_FILE = {"path", "file_stamp", "book", "location", "row_check"}
# The real command, without the training libraries, and with a decoder that the test can kill or stall.
SERVE = """
import os, sys, time
sys.modules.update(torch=None, mlflow=None, pandas=None, sklearn=None, pydantic=None)
from paleotype.cli import main
from paleotype.service import classifier, uploads

def answer(model, rows, upload, real=classifier._answer):
    if not upload.failure and upload.ref.name == f"crash-{upload.ref.page}":
        os._exit(1)
    while not upload.failure and upload.ref.name == "held" and os.path.exists("hold"):
        time.sleep(0.01)
    return real(model, rows, upload)

classifier._answer, uploads.SILENCE_SECONDS = answer, float(os.environ.get("SILENCE", 30))
main()
"""


@contextmanager
def serving(model, folder, *options, **variables):
    command = [sys.executable, "-c", SERVE, "serve", "-m", model, "--port=0", *options]
    (folder / "temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(folder / "temporary")} | variables
    with running(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True) as process:
        address = re.search(r"http://127\.0\.0\.1:(\d+)/", said := process.stderr.readline())
        assert address, said + process.stderr.read()
        with httpx.Client(base_url=address[0], trust_env=False, timeout=120) as client:
            yield SimpleNamespace(client=client, port=int(address[1]), folder=folder, process=process)
        process.terminate()
        assert process.wait() == 0
        assert not re.search("Traceback|Warning", said := process.stderr.read()), said
        assert not list((folder / "temporary").glob("paleotype-*"))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return shared_model(tmp_path_factory)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return make_archive(tmp_path_factory.mktemp("scans"), books=1)


@pytest.fixture(scope="module")
def service(model, tmp_path_factory):
    options = "--workers=2", "--max-upload=1", "--max-requests=4"
    with serving(model, tmp_path_factory.mktemp("service"), *options) as started:
        yield started


@pytest.fixture
def scan(archive):
    return (archive / "book-0/000.jpg").read_bytes()


def upload(service, name, content):
    return service.client.post("classify", files={"file": (name, content)})


def waiting(service):
    return service.client.get("health").json()["requests"]


def begun(service, length):
    """A request whose body has not been sent."""
    connection = http.client.HTTPConnection("127.0.0.1", service.port, timeout=120)
    connection.request("POST", "/classify", headers={"Content-Length": str(length)})
    return closing(connection)


@pytest.mark.parametrize("name", ["book-0/000.jpg", "bound.pdf", "bound.tif"])
def test_a_body_or_a_form_gives_the_rows_of_classify(service, model, archive, name):
    arguments = ["classify", "-m", model, archive / name, "--format=jsonl", "--workers=1"]
    said = subprocess.check_output([sys.executable, "-m", "paleotype", *arguments], stderr=subprocess.DEVNULL)
    rows, content = list(map(json.loads, said.splitlines())), (archive / name).read_bytes()
    as_curl_sends = {"Content-Type": "application/x-www-form-urlencoded"}
    for response, path in [
        (service.client.post("classify", content=content, headers=as_curl_sends), "upload"),
        (upload(service, "../fólio 1", content), "../fólio 1"),
    ]:
        assert str(service.folder) not in response.text
        for answer, row in zip(response.json(), rows, strict=True):
            assert (list(answer), answer["path"]) == (list(row), path)
            assert {key for key in row if answer[key] != row[key]} <= OF_THE_FILE


def test_each_file_of_a_form_is_answered(service, scan):
    files = [("a", ("1.jpg", scan)), ("a", ("2.djvu", b"AT&TFORM")), ("b", ("3.jpg", scan[:999]))]
    one, two, three = service.client.post("classify", files=files).json()
    assert (one["path"], bool(one["label"])) == ("1.jpg", True)
    assert (two["status"], three["status"], two["message"][:4]) == ("unreadable", "unreadable", "DjVu")


def test_paths_are_not_read(service, archive):
    path = str(archive / "book-0/000.jpg")
    assert service.client.post("classify", files={"file": (None, path)}).status_code == 400
    assert service.client.post("classify", params={"path": path}).status_code == 400
    assert service.client.post("classify", content=path).json()[0]["status"] == "unreadable"
    assert upload(service, path, b"text").json()[0]["status"] == "unreadable"


def test_a_broken_form_is_refused(service):
    for kind in ("multipart/form-data", "multipart/form-data; boundary=x"):
        response = service.client.post("classify", content=b"no form", headers={"Content-Type": kind})
        assert response.status_code == 400


def test_health_and_openapi_describe_the_answers(service, scan):
    (answer,) = upload(service, "scan", scan).json()
    health, api = (service.client.get(name).json() for name in ("health", "openapi.json"))
    assert (health["model"], health["classes"]) == (answer["model"], list(answer["probabilities"]))
    assert api["components"]["schemas"]["Answer"]["required"] == list(answer)
    assert {name for name in answer if not isinstance(answer[name], str | None)} <= FIELDS.keys()
    described = api["paths"]["/health"]["get"]["responses"]["200"]["content"]["application/json"]
    assert described["schema"]["required"] == list(health)
    assert "multipart/form-data" in api["paths"]["/classify"]["post"]["requestBody"]["content"]


def test_a_large_upload_is_refused_before_it_is_sent_or_as_it_arrives(service):
    with begun(service, 10**12) as connection:
        assert connection.getresponse().status == 413
    response = service.client.post("classify", content=iter([bytes(300_000)] * 4))
    assert (response.status_code, "limit of 1 MB" in response.json()["detail"]) == (413, True)


def test_a_full_queue_refuses_and_frees_the_places_of_clients_that_leave(service, scan):
    with begun(service, 9), begun(service, 9), begun(service, 9), begun(service, 9):
        wait_until(lambda: waiting(service) == 4)
        response = upload(service, "scan", scan)
        assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    wait_until(lambda: waiting(service) == 0)
    assert upload(service, "scan", scan).status_code == 200


def test_a_page_that_kills_its_decoder_costs_no_other_page_or_request(service, archive, scan):
    (service.folder / "hold").touch()
    with ThreadPoolExecutor() as clients:
        other = clients.submit(upload, service, "held", scan)
        wait_until(lambda: waiting(service) == 1)
        first, *rest = upload(service, "crash-1", (archive / "bound.pdf").read_bytes()).json()
        (service.folder / "hold").unlink()
    assert (first["status"], first["pages"], "crashed" in first["message"]) == ("unreadable", 3, True)
    assert [bool(row["label"]) for row in rest + other.result().json()] == [True] * 3


def test_a_stalled_decoder_and_a_stalled_upload_end(model, tmp_path):
    (tmp_path / "hold").touch()
    with serving(model, tmp_path, "--workers=1", PALEOTYPE_TIME_LIMIT="2", SILENCE="2") as service:
        with begun(service, 9) as connection:
            assert "stalled" in upload(service, "held", b"any").json()[0]["message"]
            assert connection.getresponse().status == 408
        assert "not an image" in upload(service, "next", b"any").json()[0]["message"]


def test_a_port_in_use_is_named(service, model):
    result = CliRunner().invoke(main, ["serve", "-m", str(model), f"--port={service.port}"])
    assert (result.exit_code, "Choose another --port" in result.stderr) == (1, True)


def test_the_mlflow_model_answers_for_each_page_of_each_file(model):
    answers = ServedModel(str(model)).predict({"image": [pdf([], [grey(scans.page())]), b"text"]})
    assert [(answer["row"], answer["page"]) for answer in answers] == [(0, 1), (0, 2), (1, 1)]
    assert (answers[0]["safe_label"], answers[2]["status"]) == ("blank", "unreadable")


@pytest.mark.slow
def test_the_page_offers_no_class_that_has_no_probability(service, scan, tab):  # noqa: F811
    (row,) = upload(service, "scan", scan).json()
    row["probabilities"] = {"arabic": 0.0, "greek": 0.001, "latin": 0.999}
    tab.route("**/classify", lambda route: route.fulfill(json=[row]))
    tab.goto(str(service.client.base_url))
    tab.set_input_files("#file", {"name": "1.jpg", "mimeType": "image/jpeg", "buffer": scan})
    tab.locator(".guesses").wait_for()
    assert tab.locator(".guesses span").all_inner_texts() == ["latin", "100%", "greek", "0%"]


def test_a_scan_dropped_on_the_page_gets_its_answer(service, scan, tab):  # noqa: F811
    (row,) = upload(service, "scan", scan).json()
    tab.goto(str(service.client.base_url))
    tab.evaluate(
        """(bytes) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([new Uint8Array(bytes)], "<b>1.jpg"));
          dataTransfer.items.add(new File(["AT&TFORM"], "2.djvu"));
          document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        list(scan),
    )
    tab.get_by_text("DjVu files are not read").wait_for()
    tab.get_by_alt_text("The scan").wait_for()
    assert tab.locator(".where").all_inner_texts() == ["<b>1.jpg", "2.djvu"]
    assert tab.locator(".guesses span").first.inner_text() == row["label"]
