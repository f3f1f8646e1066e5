"""Local phase quantisation, and the classical models that read it."""

import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paleotype.config.loading import load_model_config
from paleotype.config.schema import ClassifierConfig, SplitConfig, ViewConfig
from paleotype.data.reading import read_collection
from paleotype.data.splits import split_collection
from paleotype.evaluation.evaluate import evaluate
from paleotype.io.scan import Scan
from paleotype.parallel import Executor
from paleotype.training.classical import fit_classical
from paleotype.training.classical_graph import classical_graph
from paleotype.training.train import train
from paleotype.views.inputs import cut_inputs
from paleotype.views.lpq import ROUNDING, lpq_codes

NAMES = ("knn", "forest", "svm", "vote", "mlp")


@settings(max_examples=20)
@given(st.sampled_from([3, 5, 11, 31]), st.integers(0, 99), st.booleans())
def test_codes_are_the_signs_of_each_windows_fourier_transform(window, seed, two_tones):
    image = np.random.default_rng(seed).integers(256, size=(window + 6, window + 9), dtype=np.uint8)
    if two_tones:  # which has coefficients of exactly zero
        image = np.where(image > 30, 255, 0).astype(np.uint8)
    windows = np.lib.stride_tricks.sliding_window_view(image.astype(float), (window, window))
    spectra = np.fft.fft2(np.fft.ifftshift(windows, axes=(2, 3)))
    lowest = spectra[..., [0, 1, 1, -1], [1, 0, 1, 1]]
    parts = np.stack([lowest.real, lowest.imag], axis=-1).reshape(7, 10, 8)
    bits = np.unpackbits(lpq_codes(image, window)[..., None], axis=-1, bitorder="little")
    clear = np.abs(parts - ROUNDING) > ROUNDING / 2
    assert clear.mean() > 0.99 and np.array_equal(bits[clear], parts[clear] > ROUNDING)


def test_blur_changes_few_codes_where_it_changes_most_of_a_sharper_descriptors():
    noise = np.random.default_rng(0).integers(256, size=(120, 120), dtype=np.uint8)
    image = cv2.GaussianBlur(noise, (0, 0), 0.5)
    blurred = cv2.GaussianBlur(image, (0, 0), 1.2)

    def changed_bits(codes):
        return np.bitwise_count(codes(image) ^ codes(blurred)).mean() / 8

    def neighbours_brighter(pixels):  # local binary patterns
        around = np.lib.stride_tricks.sliding_window_view(pixels, (3, 3)).reshape(118, 118, 9)
        return np.packbits(np.delete(around, 4, axis=-1) > around[..., 4:5], axis=-1)

    assert changed_bits(lambda pixels: lpq_codes(pixels, 11)) < 0.1 < changed_bits(neighbours_brighter) / 2


def test_a_line_has_one_texture_in_either_polarity_and_at_any_size():
    def features(face, change=lambda line: line):
        line = cv2.putText(np.full((90, 700), 220, np.uint8), "minimum aequabile", (9, 62), face, 2, 30, 3)
        view = ViewConfig("texture", 96, windows=(3, 7), region="line")
        return cut_inputs(Scan(np.ascontiguousarray(change(line))), view).pixels[0]

    plain = features(0)
    assert plain.shape == (512,) and np.linalg.norm(plain[:256]) == pytest.approx(1)
    assert np.linalg.norm(features(0, lambda line: 255 - line) - plain) < 0.05
    enlarged = features(0, lambda line: cv2.resize(line, None, fx=3, fy=3))
    assert np.linalg.norm(enlarged - plain) < np.linalg.norm(features(0, np.flipud) - plain) / 2


@pytest.mark.parametrize("present", [(0, 3), (0, 1, 3)])
@pytest.mark.parametrize("name", NAMES)
def test_the_export_answers_as_scikit_learn_does(name, present):
    random = np.random.default_rng(0)
    labels = np.resize(present, 160)
    features = (random.normal(size=(160, 8)) + 2 * np.eye(8)[labels]).astype(np.float32)
    config = ClassifierConfig(name, components=6, neighbours=1, trees=15, hidden=(8, 8))
    scaler, members = fit_classical(config, features[:80], labels[:80], seed=0)
    session = onnxruntime.InferenceSession(classical_graph(scaler, members, classes=4))
    scores, embedding = session.run(None, {"pixels": features[80:]})
    np.testing.assert_allclose(embedding, scaler.transform(features[80:]), atol=1e-4)
    votes = sum(np.eye(4)[member.predict(embedding)] for member in members)
    decided = votes.max(axis=1) > len(members) / 2
    assert (scores.argmax(axis=1) == votes.argmax(axis=1))[decided].mean() >= 0.98


def test_a_classical_model_learns_pages_from_their_patches(rendered_pages, tmp_path):
    collection = split_collection(read_collection(rendered_pages), SplitConfig(), seed=0)
    config = load_model_config("lpq-svm")
    model = train(collection, config, tmp_path / "m.onnx", folds=2, executor=Executor(1)).model
    assert model.info.view == replace(config.view, region="patches")
    assert evaluate(model, collection.part("test"), Executor(1)).scores.accuracy >= 5 / 6


@pytest.mark.slow
def test_training_one_imports_no_torch(rendered_pages, tmp_path):
    program = (
        "import sys, paleotype.cli as cli; cli.main(standalone_mode=False); print('torch' in sys.modules)"
    )
    arguments = ["train", rendered_pages, "--model", "lpq-vote", "-o", "m.onnx", "--workers", "1"]
    output = subprocess.check_output([sys.executable, "-c", program, *arguments], cwd=tmp_path, text=True)
    assert "test: accuracy" in output and output.endswith("False\n")
