"""The package as users install it, in new environments outside the checkout."""

import sys
import sysconfig
import venv

import pytest

from support import ROOT
from support.projects import TINY_MODEL, editing, run, stages_run

pytestmark = pytest.mark.install

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")


def installed(folder, *what):
    venv.create(folder / "env", symlinks=True)
    python = folder / "env" / "bin" / "python"
    pinned = ("--constraint", ROOT / "constraints.txt")
    run(folder, *PIP, "--python", python, "install", "--no-compile", *pinned, *what)
    return python


def check_prediction(folder, python, pages):
    paleotype, page = python.with_name("paleotype"), next(pages.rglob("*.jpg"))
    assert str(folder) in run(folder, python, "-c", "import paleotype; print(paleotype.__file__)")
    assert "classify" in run(folder, paleotype, "--help")
    assert "47 classes" in run(folder, paleotype, "classify", page)
    assert "textualis" in run(folder, paleotype, "classify", page, "-m", "latin")
    assert "devanagari/" in run(folder, paleotype, "classify", page, "-m", "glyphs")
    run(folder, paleotype, "classify", page.parent, "-o", "pages.csv", "--report", "review")
    assert page.name in (folder / "pages.csv").read_text()
    assert (folder / "review" / "index.html").is_file()
    run(folder, paleotype, "explain", page, "-o", "explained")
    assert (folder / "explained" / "map.png").is_file()


def test_prediction_alone_needs_no_torch_and_names_the_remedy_for_the_rest(tmp_path, rendered_pages):
    python = installed(tmp_path, ROOT / "predict")
    assert "No module named 'torch'" in run(tmp_path, python, "-c", "import torch", fails=True)
    check_prediction(tmp_path, python, rendered_pages)
    readers = "paleotype.io.formats.pdf, paleotype.io.formats.streamed"
    run(tmp_path, python, "-c", f"import {readers}, paleotype.inference.layout.batch")
    for command in (
        ("train", rendered_pages, "-o", "m.onnx"),
        ("init", "project"),
        ("audit", rendered_pages),
    ):
        (line,) = run(tmp_path, python.with_name("paleotype"), *command, fails=True).splitlines()
        assert "pip install ." in line
    assert not (tmp_path / "project").exists()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_whole_package_classifies_and_runs_its_pipeline(source, tmp_path, rendered_pages):
    if source == "wheel":
        run(tmp_path, *PIP, "wheel", "--no-deps", ROOT)
        (package,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    python = installed(tmp_path, "--no-deps", package)
    # Gigabytes of libraries are borrowed, not installed again. The checkout's own paleotype is not.
    site = next((tmp_path / "env").glob("lib/python*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    check_prediction(tmp_path, python, rendered_pages)

    project = tmp_path / "project"
    run(tmp_path, python.with_name("paleotype"), "init", project)
    with editing(project / "configs" / "models" / "tiny.yaml") as config:
        config.update(TINY_MODEL)
    with editing(project / "params.yaml") as params:
        params.update(models=["tiny"], overrides={})
        params["sweep"]["models"] = []
    assert {"train@tiny", "compare"} <= stages_run(run(project, python, "-m", "dvc", "repro"))
    assert (project / "outputs" / "comparison" / "index.html").is_file()
