import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("paleotype", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("paleotype")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keep tests, and the commands that they start, out of the user's cache, runs and network."""
    folder = tmp_path_factory.mktemp("private")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("DVC_EXP", "DVC_ROOT", "MLFLOW_RUN"))]:
            patch.delenv(name)
        patch.delenv("MLFLOW_REGISTRY_URI", raising=False)
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder / 'mlflow.db'}")
        patch.setenv("PALEOTYPE_CACHE", str(folder / "cache"))
        patch.setenv("DVC_SITE_CACHE_DIR", str(folder / "dvc"))
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


@pytest.fixture(scope="session")
def rendered_pages(tmp_path_factory) -> Path:
    """A `label/book/NN.jpg` collection: 3 classes, 5 books each, 2 small pages a book. Read only."""
    from paleotype.parallel import Executor
    from paleotype.synthesis.collections import render_collection
    from paleotype.synthesis.fonts import default_faces

    folder = tmp_path_factory.mktemp("rendered") / "pages"
    render_collection(folder, default_faces()[::2], books=5, pages=2, height=400, executor=Executor(1))
    return folder
