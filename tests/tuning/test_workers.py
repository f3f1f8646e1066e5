"""Real sweeps in real processes: killed, side by side, and sharing PostgreSQL and an MLflow server."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import optuna
import pytest
import yaml
from optuna.trial import TrialState

from support.projects import TINY_MODEL, eventually, fetch, free_port, run, runs, started

pytestmark = pytest.mark.slow


@pytest.fixture
def sweep(rendered_pages, tmp_path):
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(TINY_MODEL))
    return ["paleotype", "sweep", rendered_pages, "--model", tmp_path / "tiny.yaml", "--workers", 1]


def trials_in(storage):
    (name,) = optuna.get_all_study_names(storage)
    return optuna.load_study(study_name=name, storage=storage).trials


def test_a_sweep_killed_with_sigkill_resumes(sweep, tmp_path):
    sweep += ["--trials", 4, "--grace", 6, "--set", "schedule.steps=60"]
    storage = f"sqlite:///{tmp_path / 'optuna.db'}"
    with started(tmp_path, *sweep) as worker:
        eventually(lambda: (tmp_path / "mlflow.db").exists() and len(runs(tmp_path, "trial")) == 3)
        eventually(lambda: "mlflow_run" in trials_in(storage)[2].user_attrs)
        worker.kill()
    *finished, killed = trials_in(storage)
    assert killed.state == TrialState.RUNNING

    assert "default" in run(tmp_path, *sweep)
    after = trials_in(storage)
    assert after[:2] == finished
    done = [trial for trial in after if trial.state in (TrialState.COMPLETE, TrialState.PRUNED)]
    assert len({trial.params["augmentation.strength"] for trial in done}) == len(done) == 4
    assert killed.params in [trial.params for trial in done]
    assert [found.data.tags["trial_state"] for found in runs(tmp_path, "trial")].count("interrupted") == 1
    assert [found.info.status for found in runs(tmp_path, "sweep")] == ["FINISHED"]


def test_two_workers_start_at_once_in_an_empty_folder(sweep, tmp_path):
    sweep += ["--trials", 5]
    cache = {"PALEOTYPE_CACHE": str(tmp_path / "cache")}
    with started(tmp_path, *sweep, **cache) as one, started(tmp_path, *sweep, **cache) as two:
        assert (one.wait(300), two.wait(300)) == (0, 0)
    storage = f"sqlite:///{tmp_path / 'optuna.db'}"
    assert len({trial.params["augmentation.strength"] for trial in trials_in(storage)}) == 5
    assert (len(runs(tmp_path, "sweep")), len(runs(tmp_path, "trial"))) == (1, 5)

    port = free_port()
    with started(tmp_path, "optuna-dashboard", storage, "--host", "127.0.0.1", "--port", port):
        studies = json.loads(eventually(lambda: fetch(f"http://127.0.0.1:{port}/api/studies")))
        (study,) = studies["study_summaries"]
        assert (
            len(json.loads(fetch(f"http://127.0.0.1:{port}/api/studies/{study['study_id']}"))["trials"]) == 5
        )


@pytest.fixture
def postgresql():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    assert initdb, "This test needs PostgreSQL: apt-get install postgresql"
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    port = free_port()
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(program, *arguments):
            command = [Path(initdb).with_name(program), "--pgdata", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True)

        control("initdb", "--username", "sweeps", "--auth", "trust", "--encoding", "UTF8", "--no-sync")
        control("pg_ctl", "--log", "log", "--options", f"-h 127.0.0.1 -p {port} -k {folder} -F", "start")
        try:
            yield f"postgresql+psycopg://sweeps@127.0.0.1:{port}/postgres"
        finally:
            control("pg_ctl", "--mode", "immediate", "stop")


def test_workers_that_share_no_folder_share_postgresql_and_an_mlflow_server(sweep, postgresql, tmp_path):
    port = free_port()
    server = f"http://127.0.0.1:{port}"
    machines = [tmp_path / name for name in ("server", "one", "two")]
    for folder in machines:
        folder.mkdir()

    def worker(folder):
        variables = {"MLFLOW_TRACKING_URI": server, "PALEOTYPE_CACHE": str(folder / "cache")}
        return started(folder, *sweep, "--trials", 6, "--storage", postgresql, **variables)

    with started(machines[0], "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1):
        eventually(lambda: fetch(f"{server}/health"))
        with worker(machines[1]) as one, worker(machines[2]) as two:
            assert (one.wait(300), two.wait(300)) == (0, 0)
        trials = trials_in(postgresql)
        assert len(trials) in (6, 7)  # both may reach for the last place
        assert len({trial.params["augmentation.strength"] for trial in trials}) == len(trials)
        (parent,) = runs(None, "sweep", server)
        assert [found.data.tags["mlflow.parentRunId"] for found in runs(None, "trial", server)] == [
            parent.info.run_id
        ] * len(trials)

        # The registry is on the server too.
        source, model = sweep[2], sweep[4]
        remote = {"MLFLOW_TRACKING_URI": server}
        run(
            machines[1],
            "paleotype",
            "train",
            source,
            "--model",
            model,
            "-o",
            tmp_path / "model.onnx",
            **remote,
        )
        run(machines[2], "paleotype", "evaluate", source, "-m", f"models:/{source.name}@champion", **remote)
    assert list(machines[0].rglob("scores.png"))
    for folder in machines[1:]:
        assert [path.name for path in folder.iterdir()] == ["cache"]
        assert any((folder / "cache/prepared").iterdir()), "this worker ran no trial"
