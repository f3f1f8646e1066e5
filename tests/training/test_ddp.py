import pytest
import yaml

import paleotype
from support.projects import TINY_MODEL, run, runs


@pytest.mark.slow
def test_two_processes_make_one_run_and_one_model_file(rendered_pages, tmp_path):
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(TINY_MODEL))
    settings = ["--set", "schedule.devices=2", "--set", "schedule.patience=3"]
    arguments = ["train", rendered_pages, "--model", "tiny.yaml", *settings, "-o", "models/m.onnx"]
    run(tmp_path, "paleotype", *arguments, CUDA_VISIBLE_DEVICES="")

    (recorded,) = runs(tmp_path, "train")
    assert (recorded.info.status, recorded.data.params["schedule.devices"]) == ("FINISHED", "2")
    assert "training_curve/val_loss" in recorded.data.metrics
    assert [path.name for path in (tmp_path / "models").iterdir()] == ["m.onnx"]
    assert paleotype.load(tmp_path / "models/m.onnx").info.provenance["mlflow_run_id"] == recorded.info.run_id
