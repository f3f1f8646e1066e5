import json
import pickle

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest

import paleotype
from paleotype.errors import PaleotypeError
from paleotype.inference.predictor import Model
from support.models import tiny_model


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("model") / "tiny.onnx").read_bytes()


def redescribed(content, change):
    model = onnx.load_from_string(content)
    description = change(json.loads(model.metadata_props[0].value))
    onnx.helper.set_model_props(model, {"paleotype": json.dumps(description)} if description else {})
    return model.SerializeToString()


def with_a_flipped_weight(content):
    weights = max(onnx.load_from_string(content).graph.initializer, key=lambda tensor: len(tensor.raw_data))
    at = content.index(weights.raw_data) + 2
    return content[:at] + bytes([content[at] ^ 0x40]) + content[at + 1 :]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: b"", "damaged"),
        (lambda content: content[: len(content) // 2], "damaged"),
        (with_a_flipped_weight, "damaged"),
        (lambda content: pickle.dumps({"weights": [1]}), "not a model file"),
        (lambda content: redescribed(content, lambda info: None), "did not make"),
        (lambda content: redescribed(content, lambda info: info | {"format_version": 99}), "newer"),
        (lambda content: redescribed(content, lambda info: info | {"view_version": 99}), "newer"),
        (lambda content: redescribed(content, lambda info: info | {"heads": 3}), "damaged"),
    ],
)
def test_a_bad_model_file_is_refused_by_name(content, spoil, message, tmp_path):
    (tmp_path / "bad.onnx").write_bytes(spoil(content))
    with pytest.raises(PaleotypeError, match=rf"bad\.onnx .*{message}"):
        paleotype.load(tmp_path / "bad.onnx")


def test_loading_reads_no_other_file(content, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.load_from_string(content)
    onnx.save(model, "split.onnx", save_as_external_data=True, location="weights.bin")
    assert (tmp_path / "weights.bin").stat().st_size
    with pytest.raises(PaleotypeError, match=r"split\.onnx is damaged, or is not a model file"):
        paleotype.load("split.onnx")


def test_paths_and_arrays_are_answered_lazily_and_in_order(content, rendered_pages, tmp_path):
    (tmp_path / "m.onnx").write_bytes(content)
    page = next(rendered_pages.rglob("*.jpg"))

    def sources():
        yield from (page, cv2.imread(str(page)), np.full((90, 90), 255, np.uint8), tmp_path / "absent.png")
        pytest.fail("read further than was asked")

    answers = paleotype.load(tmp_path / "m.onnx").classify(sources())
    from_file, from_array, blank, absent = (next(answers) for _ in range(4))
    assert from_file.path == str(page) and sum(from_file.probabilities.values()) == pytest.approx(1)
    assert from_array.probabilities == pytest.approx(from_file.probabilities, abs=1e-4)
    assert (blank.status, blank.label, absent.status) == ("blank", None, "unreadable")


def test_bytes_and_open_files_are_one_source_each(rendered_pages):
    model, page = paleotype.load("latin"), min(rendered_pages.rglob("*.jpg"))
    with page.open("rb") as file:
        answers = [list(model.classify(source)) for source in (page, page.read_bytes(), file)]
    assert [len(each) for each in answers] == [1, 1, 1]
    assert answers[0][0].probabilities == answers[1][0].probabilities == answers[2][0].probabilities


def test_embed_gives_a_row_a_page_on_one_core_or_on_all(rendered_pages):
    model, pages = paleotype.load("latin"), sorted(rendered_pages.rglob("*.jpg"))[:3]
    rows = model.embed([*pages, np.full((90, 90), 255, np.uint8), b"no image"])
    assert rows.shape == (5, 128) and np.isfinite(rows[:3]).all() and np.isnan(rows[3:]).all()
    np.testing.assert_allclose(model.embed(pages, workers=None), rows[:3], atol=1e-5)


def test_options_change_a_models_identity_and_travel_to_workers():
    model = paleotype.load("latin")
    confined = model.with_options(only="caroline")
    assert confined.identity != model.identity == "8a6de3a72a0c"
    assert pickle.loads(pickle.dumps(confined)).identity == confined.identity


def test_cudas_libraries_are_loaded_first_and_nothing_reaches_standard_output(content, monkeypatch, capsys):
    real, asked = onnxruntime.InferenceSession, []

    def session(graph, options, providers):
        asked.append(providers[0])
        print("EP Error: falling back")
        return real(graph, options, ["CPUExecutionProvider"])

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("advice") or asked.append("libraries"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    Model(content)
    assert asked == ["libraries", "CUDAExecutionProvider"] and capsys.readouterr().out == ""
