"""`paleotype init`, and `data.dvc` through the ingest stage."""

import os
import shutil
import zipfile
from contextlib import chdir
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
import yaml
from click.testing import CliRunner

from paleotype.cli import main
from paleotype.data.manifest import read_manifest
from paleotype.data.reading import read_collection
from paleotype.files import project_template
from support.projects import ACTIVATED, commit, contents, run

PAGE = "cmtt10/cmtt10-01/01.jpg"


def paleotype(*arguments, fails=False):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.output


def ingest(project, fails=False):
    with chdir(project):
        return paleotype("stage", "ingest", fails=fails)


def pointer(project):
    return yaml.safe_load((project / "data.dvc").read_text())


def described(source):
    return sorted(
        (item.key, item.label, item.book, dict(item.columns)) for item in read_collection(source).items
    )


@pytest.fixture
def scans(rendered_pages, tmp_path):
    return Path(shutil.copytree(rendered_pages, tmp_path / "my scans"))


@pytest.fixture
def project(scans, tmp_path):
    paleotype("init", tmp_path / "project", "--data", scans)
    return tmp_path / "project"


def test_a_clone_gets_the_sample_with_no_remote(tmp_path):
    paleotype("init", tmp_path / "first")
    run(tmp_path, "git", "clone", "--quiet", "first", "clone")
    clone = tmp_path / "clone"
    assert "rendered-sample: 100 pages in 5 classes" in ingest(clone)
    assert run(clone, "git", "status", "--porcelain") == ""
    assert sum(map(len, contents(project_template() / "sample").values())) < 4_000_000
    assert not run(clone, "dvc", "remote", "list").strip()

    # Filled by hand, data/ is no longer the sample, and must not share its experiment.
    for page in (clone / "data").rglob("*.jpg"):
        page.write_bytes(page.read_bytes() + b"other")
    assert ingest(clone).startswith("clone: ")


def test_init_copies_the_collection_and_git_holds_none_of_it(project, scans, rendered_pages):
    assert contents(project / "data") == contents(scans) == contents(rendered_pages)
    assert not (project / "data-replaced").exists()
    assert pointer(project)["meta"]["collection"] == "my scans"
    assert pointer(project)["outs"][0]["nfiles"] == 30
    assert run(project, "git", "status", "--porcelain") == ""
    assert ".jpg" not in run(project, "git", "ls-files")
    params = (project / "params.yaml").read_text()
    assert "# `auto` keeps" in params
    assert (yaml.safe_load(params)["profile"], yaml.safe_load(params)["sweep"]["trials"]) == ("quick", 0)


def test_copying_again_follows_the_original_and_loses_nothing(project, scans):
    (project / "data/cmtt10/notes.txt").write_text("only here")
    (project / "data/cmtt10/cmtt10-02/01.jpg").write_bytes(b"edited here")
    held = contents(project / "data")
    (scans / "cmtt10/cmtt10-01").rename(scans / "dejavu-sans/cmtt10-01")
    original = contents(scans)

    assert "Moved 4 files" in paleotype("init", project, "--data", scans)
    assert contents(project / "data") == contents(scans) == original
    (replaced,) = (project / "data-replaced").glob("[!.]*")
    assert held.items() <= (contents(project / "data") | contents(replaced)).items()
    assert run(project, "git", "status", "--porcelain") == " M data.dvc\n"
    assert "Copied 0 " in paleotype("init", project, "--data", scans)


def test_edits_are_versioned_and_an_older_version_comes_back(project):
    ingest(project)
    first = contents(project / "data")
    assert "has not changed" in ingest(project)

    page = project / "data" / PAGE
    times = page.stat()
    page.write_bytes(page.read_bytes() + b"edited")
    os.utime(page, ns=(times.st_atime_ns, times.st_mtime_ns))
    shutil.rmtree(project / "data/dejavu-sans/dejavu-sans-01")
    assert "28 pages" in ingest(project)
    assert pointer(project)["outs"][0]["nfiles"] == 28
    second = contents(project / "data")
    commit(project)

    for revision, version in {"HEAD~": first, "HEAD": second}.items():
        run(project, "git", "checkout", revision, "--", "data.dvc")
        run(project, "dvc", "checkout", "data.dvc")
        assert contents(project / "data") == version


def test_a_missing_collection_is_never_replaced_by_the_sample_or_a_part(project, tmp_path):
    run(tmp_path, "git", "clone", "--quiet", "project", "clone")
    assert "cannot be fetched" in ingest(tmp_path / "clone", fails=True)

    version = pointer(project)
    shutil.rmtree(project / "data")
    assert "30 pages" in ingest(project)
    cached = next(f for f in (project / ".dvc/cache").glob("*/*/*/*") if f.read_bytes() == page_of(project))
    cached.unlink()
    shutil.rmtree(project / "data")
    assert "cannot be fetched" in ingest(project, fails=True)
    assert not (project / "data").exists()
    assert pointer(project) == version


def page_of(project):
    return (project / "data" / PAGE).read_bytes()


@pytest.mark.parametrize("written", ["{name}", "../my scans/{name}", "{scans}/{name}"])
def test_a_table_brings_its_own_images_and_no_others(scans, tmp_path, written):
    names = sorted(contents(scans))[::3]
    rows = [f"{written.format(name=name, scans=scans)},{name.split('/')[0]},007,=x" for name in names]
    table = scans / "chosen.csv"
    table.write_text("\n".join(["path,label,book,remark", *rows, "unseen.jpg,,,"]))
    (scans / "labels.csv").write_text("another table")
    expected = described(table)

    paleotype("init", tmp_path / "project", "--data", table, "--name", "chosen")
    paleotype("init", tmp_path / "project", "--data", table)  # which keeps the name
    shutil.rmtree(scans)
    assert described(tmp_path / "project/data") == expected
    assert len(contents(tmp_path / "project/data")) == len(names) + 1
    assert "chosen: 10 pages in 3 classes.\nSkipped 1 row" in ingest(tmp_path / "project")


def test_the_copy_keeps_the_taxonomy_and_reads_a_code_page_once(scans, tmp_path):
    rows = [f"{name},шрифт {name.split('/')[0]},{name.split('/')[1]}" for name in sorted(contents(scans))]
    (scans / "labels.csv").write_text("\n".join(["path,label,book", *rows]), "cp1251")
    tree = ["name,parent", "печать,", *(f"{label},печать" for label in {row.split(",")[1] for row in rows})]
    (scans / "taxonomy.csv").write_text("\n".join(tree), "cp1251")
    paleotype("init", tmp_path / "project", "--data", scans, "--encoding", "cp1251")
    ingest(tmp_path / "project")
    ingested = read_manifest(tmp_path / "project/outputs/ingested.jsonl", tmp_path / "project/data")
    expected = read_collection(scans, "cp1251")
    assert (ingested.digest, ingested.taxonomy) == (expected.digest, expected.taxonomy)
    assert "шрифт cmtt10" in ingested.classes


def test_the_copy_keeps_metadata_tables_and_zip_files_as_they_are(rendered_pages, tmp_path):
    source = tmp_path / "hub"
    for split, pages in {"train": "*-01/*.jpg", "test": "*-02/*.jpg"}.items():
        (source / split).mkdir(parents=True)
        rows = ["file_name,label"]
        for page in rendered_pages.glob(f"*/{pages}"):
            with zipfile.ZipFile(source / split / f"{page.parent.name}.zip", "a") as archive:
                archive.write(page, page.name)
            rows.append(f"{page.parent.name}.zip/{page.name},{page.parents[1].name}")
        (source / split / "metadata.csv").write_text("\n".join(rows))
    (source / "taxonomy.csv").write_text(
        "name,parent\n" + ",\n".join(folder.name for folder in rendered_pages.glob("[!.]*"))
    )
    paleotype("init", tmp_path / "project", "--data", source)
    assert contents(tmp_path / "project/data") == contents(source)
    assert "12 pages in 3 classes" in ingest(tmp_path / "project")


@pytest.mark.parametrize("start", ["", "../listed/"])
def test_pages_at_addresses_stay_there(rendered_pages, tmp_path, start):
    handler = partial(SimpleHTTPRequestHandler, directory=rendered_pages)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        (tmp_path / "listed").mkdir()
        shutil.copy(rendered_pages / PAGE, tmp_path / "listed/own.jpg")
        address = f"http://127.0.0.1:{server.server_port}/dejavu-sans/dejavu-sans-01/01.jpg"
        (tmp_path / "listed/labels.csv").write_text(f"path,label\n{start}own.jpg,a\n{address},b")
        paleotype("init", tmp_path / "project", "--data", tmp_path / "listed")
        assert "2 pages in 2 classes" in ingest(tmp_path / "project")
        server.shutdown()
    assert set(contents(tmp_path / "project/data")) == {"labels.csv", "own.jpg"}


def test_without_sh_the_stages_call_paleotype_directly(tmp_path, scans, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, *more: None if name == "sh" else which(name, *more))
    assert "activate its environment" in paleotype("init", tmp_path / "project", "--data", scans)
    printed = run(tmp_path / "project", "dvc", "repro", "ingest", PATH=ACTIVATED)
    assert "> paleotype stage ingest" in printed and "30 pages" in printed


def test_mistakes_change_nothing(project, scans, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "taken/data").mkdir(parents=True)
    before = contents(tmp_path)
    for arguments, cause in [
        ((scans / "inner", "--data", scans), "inside the collection"),
        ((project, "--data", project / "data"), "own copy"),
        ((project, "--data", tmp_path / "empty"), "no labelled images"),
        ((tmp_path / "taken",), "already has data"),
    ]:
        output = paleotype("init", *arguments, fails=True)
        assert cause in output
        assert len(output.splitlines()) == 1
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [("vgg]", "vgg", "not valid YAML"), ("seed: 0", "seed: 0\nseed: 1", "seed"), ("sweep:", "swep:", "swep")],
)
def test_a_mistake_in_params_is_named_before_anything_is_copied(project, scans, right, wrong, cause):
    params = project / "params.yaml"
    params.write_text(params.read_text().replace(right, wrong))
    (scans / PAGE).unlink()
    (line,) = paleotype("init", project, "--data", scans, fails=True).splitlines()
    assert cause in line
    assert (project / "data" / PAGE).exists()


@pytest.mark.parametrize("name", ["~/Ms.  12 (réserve)", "~/it's $(HOME) `x` ~/"])
def test_make_hands_on_a_path_as_it_is_typed(tmp_path, name):
    for program in ("paleotype", "dvc"):
        (tmp_path / program).write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
        (tmp_path / program).chmod(0o755)
    stand_ins = (f"BIN={tmp_path}", "INSTALLED=")
    printed = run(project_template(), "make", "--silent", "run", f"DATA={name}", *stand_ins, HOME="/home/me")
    assert printed.splitlines() == ["init", ".", "--data", "/home/me" + name[1:], "repro"]


def test_links_out_of_data_are_refused(project, scans, rendered_pages):
    shutil.rmtree(project / "data")
    (project / "data").symlink_to(scans)
    assert "is a link" in paleotype("init", project, "--data", rendered_pages, fails=True)
    assert "lies outside data/" in ingest(project, fails=True)
