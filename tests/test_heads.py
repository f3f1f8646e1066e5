"""Several heads, targets from a table by class, and labels with weights."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from paleotype.cli import main
from paleotype.config.loading import load_model_config
from paleotype.config.schema import SplitConfig
from paleotype.data.class_table import read_class_table, targets_by_class
from paleotype.data.collection import Item
from paleotype.data.reading import read_collection
from paleotype.data.splits import split_collection
from paleotype.data.tables import read_table
from paleotype.data.weights import parse_weights
from paleotype.errors import PaleotypeError
from paleotype.evaluation.evaluate import evaluate
from paleotype.evaluation.head_scores import head_scores
from paleotype.evaluation.metrics import Outcome
from paleotype.evaluation.targets import heads_for
from paleotype.heads import Head, HeadPrediction, MultiLabelHead, WeightedHead
from paleotype.inference.decision import DecisionRule
from paleotype.inference.evidence import Evidence
from paleotype.inference.prediction import Prediction
from paleotype.io.pages import file_page
from paleotype.parallel import Executor
from paleotype.synthesis.alphabets import alphabet_of
from paleotype.synthesis.collections import render_glyphs
from paleotype.training.train import train
from support.trees import model_info

HERE = Executor(1)


@pytest.fixture(scope="module")
def glyphs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("glyphs") / "glyphs"
    render_glyphs(folder, alphabet_of("LOTX"), count=240, distortion="none", executor=HERE)
    return folder


@pytest.fixture(scope="module")
def trained(glyphs):
    collection = split_collection(read_collection(glyphs), SplitConfig(), seed=0)
    rows = zip(collection.classes, ("1,0,1", "0,1,0", "1,0,0", "0,0,0"), strict=True)
    table = glyphs.parent / "strokes.csv"
    table.write_text("class,|,o,=\n" + "".join(f"{name},{marks}\n" for name, marks in rows))
    settings = {
        "heads": {"font": None, "italic": None, "strokes": {"kind": "multi", "table": str(table)}},
        "network": {"branches": [[[8]], [[8, 8]]], "blocks": [[24], [24]]},
        "schedule": {"steps": 100, "batch_size": 32, "checks": 1, "learning_rate": 0.02},
    }
    path = glyphs.parent / "model.onnx"
    model = train(collection, load_model_config("branched", "sample", settings), path, executor=HERE).model
    table.unlink()  # the model file alone must do
    return path, evaluate(model, collection.part("test"), HERE)


def run(*arguments):
    result = CliRunner().invoke(main, [*map(str, arguments), "--workers", "1"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_each_head_is_learned_and_scored_where_it_has_targets(trained):
    _, evaluation = trained
    bold, strokes = evaluation.heads["bold"], evaluation.heads["strokes"]
    assert evaluation.scores.accuracy > 0.9 and bold["accuracy"] > 0.75
    assert strokes["macro_f1"] > 0.9 > strokes["majority_macro_f1"]
    assert strokes["pages"] == pytest.approx(0.75 * bold["pages"], abs=3)


def test_classify_gives_each_head_a_column_and_goes_on_from_its_own_output(trained, glyphs, tmp_path):
    path, folder = trained[0], min(path for path in glyphs.iterdir() if path.is_dir())
    for _ in range(2):
        run("classify", folder, "-m", path, "-o", tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert len(rows) == 60 and {row["bold"] for row in rows} == {"yes", "no"}
    assert rows[0]["strokes"] == "| =" and float(rows[0]["strokes_confidence"]) > 0.5
    assert "strokes: |  =\n" in run("classify", rows[0]["path"], "-m", path)
    assert set(json.loads(run("evaluate", glyphs, "-m", path, "--json"))["heads"]) == {"bold", "strokes"}


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        ({"date": {"kind": "single"}}, "`date` is missing.*heads.date=null"),
        ({"status": {"kind": "single"}}, "cannot be named 'status'"),
        ({"strokes": {"kind": "multi", "table": "absent.csv"}}, "heads.strokes.table=FILE"),
    ],
)
def test_a_head_without_targets_is_refused(glyphs, heads, message):
    collection = read_collection(glyphs)
    with pytest.raises(PaleotypeError, match=message):
        heads_for(load_model_config("glyphnet", overrides={"heads": heads}), ["a", "b"], collection.items)


def test_a_name_in_two_scripts_goes_by_the_script_of_its_collection(tmp_path):
    rows = "MODI,dha,1,0\nMODI,k,0,0\nMODI,g,1,1\nDevanagri,dha,0,1\nDevanagri,ka,1,1\n"
    (tmp_path / "t.csv").write_text(f"Script,character,||,|\n{rows}")
    table = read_class_table(tmp_path / "t.csv")
    assert targets_by_class(table.rows, ["dha", "ka", "zero"]) == {"dha": ["|"], "ka": ["||", "|"]}
    merged = ["modi/dha", "modi/k", "d/dha", "d/ka"]
    assert targets_by_class(table.rows, merged) == {"modi/dha": ["||"], "d/dha": ["|"], "d/ka": ["||", "|"]}
    (tmp_path / "t.csv").write_text(f"Script,character,||,|\n{rows}MODI,b,2,0\n")
    with pytest.raises(PaleotypeError, match="line 7 has '2'"):
        read_class_table(tmp_path / "t.csv")


@given(st.dictionaries(st.text("abc/-1", min_size=1), st.floats(0.01, 100), min_size=2))
def test_weights_become_shares_with_the_greatest_first(weights):
    shares = parse_weights(" | ".join(f"{name}:{weight}" for name, weight in weights.items()), "here")
    assert shares == pytest.approx({name: weights[name] / sum(weights.values()) for name in weights})
    assert list(shares.values()) == sorted(shares.values(), reverse=True)


@pytest.mark.parametrize("cell", ["a:0.7|b", "a:-1|b:2", "a:0|b:0"])
def test_weights_that_mean_nothing_are_refused(cell):
    with pytest.raises(PaleotypeError, match="line 3"):
        parse_weights(cell, "line 3")


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("path,label\nx,|\ny,b|a", [{"|": 1}, {"b": 0.5, "a": 0.5}]),
        ("FILENAME,SCRIPT_TYPE1,SCRIPT_TYPE2\nx,1,\ny,9,3", [{"1": 1}, {"9": 0.5, "3": 0.5}]),
        ("FILENAME;SCRIPT_TYPE10;SCRIPT_TYPE2\nx;0;1\ny;0,25;0,75", [{"2": 1}, {"10": 0.25, "2": 0.75}]),
    ],
)
def test_tables_of_mixed_pages_are_read(table, expected, tmp_path):
    (tmp_path / "t.csv").write_text(table)
    assert [parse_weights(row.label, "") for row in read_table(tmp_path / "t.csv")] == expected


def test_a_word_among_weights_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("FILENAME,SCRIPT_TYPE1,SCRIPT_TYPE2\nx,0.5,0.5\ny,n/a,0.75")
    with pytest.raises(PaleotypeError, match="line 3 has 'n/a'"):
        read_table(tmp_path / "t.csv")


def test_weights_of_whole_pages_teach_each_input_its_own_script():
    """Each page has the inputs of two scripts in its shares, and only the shares are known."""
    scripts = [[0] * 7 + [1] * 3, [1] * 7 + [2] * 3, [2] * 7 + [0] * 3]
    inputs = torch.tensor(scripts).flatten()
    shares = torch.eye(3)[inputs].reshape(3, 10, 3).mean(1)
    scores = torch.zeros(3, 3, requires_grad=True)
    optimizer = torch.optim.Adam([scores], lr=0.1)
    for _ in range(150):
        optimizer.zero_grad()
        WeightedHead("label", list("abc")).loss(scores[inputs], shares.repeat_interleave(10, 0), 0).backward()
        optimizer.step()
    evidence = Evidence(scores.detach().numpy()[scripts[0]], 0)
    answer = DecisionRule(model_info("abc", nodes=[], head=WeightedHead)).predict(evidence)
    assert answer.probabilities == pytest.approx({"a": 0.7, "b": 0.3, "c": 0}, abs=0.08)
    assert (answer.second_label, answer.second_share) == ("b", answer.probabilities["b"])


def test_scores_of_shares_and_of_several_labels():
    item = Item(file_page(""), "", "", "a", targets={"label": {"a": 0.7, "b": 0.3}, "marks": {"x": 1}})
    close = Prediction("ok", "a", probabilities={"a": 0.65, "b": 0.33, "c": 0.02})
    far = Prediction("ok", "a", probabilities={"a": 0.65, "b": 0.05, "c": 0.3})
    marked = replace(close, heads={"marks": HeadPrediction("multi", ("x", "y"), 0.9, {"x": 0.9, "y": 0.9})})
    scores = head_scores([Outcome(item, marked), Outcome(item, far)])
    assert scores["label"] == pytest.approx(
        {"pages": 2, "top_two": 0.5, "share_error": np.mean([0.05, 0.3]), "shares_close": 0.5}
    )
    assert (scores["marks"]["accuracy"], scores["marks"]["macro_f1"]) == pytest.approx((0.5, 2 / 3))


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_the_losses_are_torchs_over_the_inputs_that_have_a_target(smoothing):
    logits = torch.randn(4, 3, generator=torch.Generator().manual_seed(0))
    targets = torch.eye(4, 3)  # the last input has none
    functional, known = torch.nn.functional, (logits[:3], targets[:3])
    single = functional.cross_entropy(*known, label_smoothing=smoothing)
    multi = functional.binary_cross_entropy_with_logits(known[0], known[1] * (1 - smoothing) + smoothing / 2)
    for head, expected in ((Head, single), (MultiLabelHead, multi)):
        torch.testing.assert_close(head("h", list("abc")).loss(logits, targets, smoothing), expected)
