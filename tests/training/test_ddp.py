from functools import partial
from multiprocessing import active_children

import pytest
import torch
import yaml

import paleotype
from paleotype.training.history import RankFailedError
from paleotype.training.lightning import LAST, fit
from support.jobs import Mortal, tiny_job
from support.projects import TINY_MODEL, run, runs


@pytest.mark.slow
def test_a_dead_rank_leaves_a_checkpoint_to_go_on_from(rendered_pages, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    # This backbone keeps layers of its head that get no gradient, and the folder's name fits no URL.
    network = {"name": "backbone", "backbone": "mobilenetv3_small_050", "pretrained": False}
    job = tiny_job(rendered_pages, tmp_path / "é 100%?", {"devices": 2, "batch_size": 4}, network)
    children, checks = active_children(), []
    with pytest.raises(RankFailedError, match="goes on from the last checkpoint"):
        fit(partial(Mortal, job, 3), job.folder, checks.append)
    assert set(active_children()) <= set(children)
    saved = torch.load(job.folder / LAST, weights_only=True)
    assert saved["global_step"] == 2

    checks.clear()
    learner, _ = fit(partial(Mortal, job, 0), job.folder, checks.append)  # step 0 must not come again
    assert [check.step for check in checks] == [2, 4, 6] and checks == learner.history
    assert not torch.equal(learner.network.heads[0].weight, saved["state_dict"]["network.heads.0.weight"])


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
