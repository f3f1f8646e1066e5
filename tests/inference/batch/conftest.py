import pytest

from support.archives import tree_model


@pytest.fixture
def tree(tmp_path_factory, tmp_path, monkeypatch):
    """The model that knows a `page_of_kind`. The test's own folder is the working folder."""
    monkeypatch.chdir(tmp_path)
    return tree_model(tmp_path_factory, monkeypatch)
