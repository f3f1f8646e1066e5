"""Every command that writes keeps the user's files, and replaces or goes on from its own."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from PIL import Image

from paleotype.cli import main
from paleotype.synthesis.fonts import default_faces
from support import layouts

NOTE = b"\n# the user's own work\n"
READ = "-m latin --workers 1"
FIT = "--profile sample --workers 1"
TINY = "--set network.name=convnet --set network.blocks=[[4]] --set schedule.steps=1 --set schedule.checks=1"


@dataclass(frozen=True)
class Writer:
    """A command line, which is run in an empty folder beside the inputs."""

    line: str
    files: str = "out/[!.]*.*"  # patterns for those that it writes, with spaces between
    repeats: bool = True


WRITERS = {
    "csv": Writer(f"classify ../book {READ} --output out/pages.csv"),
    "jsonl": Writer(f"classify ../book {READ} --output out/pages.jsonl"),
    "books": Writer(f"classify ../book {READ} --books out/books.csv"),
    "report": Writer(f"classify ../book {READ} --report out"),
    "sorted": Writer(f"classify ../book {READ} --sort-into out", "out/*/*.png"),
    "alto": Writer(f"classify ../book/scan.png {READ} --alto ../alto.xml --output out/copy.xml"),
    "page-xml": Writer(f"classify ../book {READ} --page-xml ../page --output out"),
    "train": Writer(f"train ../scans --model lpq-knn {FIT} --output out/model.onnx"),
    "pretrain": Writer(f"pretrain ../fonts {TINY} --set schedule.batch_size=2 --output out/letters.onnx"),
    "sweep": Writer(f"sweep ../scans --model lpq-knn --trials 2 {FIT} --output out"),
    "compare": Writer(f"compare ../scans --model lpq-knn --model lpq-svm --folds 2 {FIT} --output out"),
    "audit": Writer("audit ../scans --workers 1 --output out"),
    "similar": Writer(f"similar ../scans {READ} --output out"),
    "explain": Writer(f"explain ../book/scan.png --show map {READ} --output out"),
    "demo": Writer("demo --cdn --output out", "out/index.html out/assets/*.onnx"),
    "clamm": Writer(f"clamm write ../book {READ} --output out"),
    # It takes only an empty folder, so that two collections are never mixed.
    "render": Writer("render ../fonts --books 1 --height 128 --output out", "out/*/*/01.jpg", repeats=False),
}
# These are there to change a project's files: the file, and the folder in which the user's version is kept.
PROJECT_WRITERS = {
    "init . --data ../scans": ("data/labels.csv", "data-replaced"),
    "add ../reviewed.csv": ("data/labels.csv", "data-replaced"),
    "upgrade": ("dvc.yaml", "before-upgrade"),
}
# `stage` writes only the outputs that dvc.yaml declares, which DVC itself removes before each stage.
OTHER_COMMANDS = {"evaluate", "serve", "ui", "clamm score", "stage"}


def paleotype(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.fixture(scope="module")
def inputs(rendered_pages, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name in ("book", "page", "fonts", "scans"):
        (folder / name).mkdir()
    pixels, lines = layouts.verses_page()
    Image.fromarray(pixels).save(folder / "book/scan.png")
    (folder / "alto.xml").write_text(layouts.verses_as_alto(lines))
    (folder / "page/scan.xml").write_text(layouts.verses_as_page_xml(lines))
    for face in default_faces()[:2]:
        shutil.copy(face.path, folder / "fonts")
    rows = ["path,label,book"]
    for label in sorted(rendered_pages.glob("*/"))[:2]:
        for page in sorted(label.glob("*/01.jpg"))[:4]:
            shutil.copy(page, folder / f"scans/{page.parent.name}.jpg")
            rows.append(f"{page.parent.name}.jpg,{label.name},{page.parent.name}")
    (folder / "scans/labels.csv").write_text("\n".join(rows))
    (folder / "reviewed.csv").write_text(f"path,label,book\nbook/scan.png,{label.name},new")
    return folder


@pytest.fixture
def in_a_new_folder(inputs, monkeypatch):
    monkeypatch.chdir(tempfile.mkdtemp(dir=inputs))


def assert_left_alone(line, file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    said = paleotype(line).stderr
    assert file.read_bytes() == content
    assert file.as_posix() in said.replace(os.sep, "/") or "out is not empty" in said


@pytest.mark.parametrize("name", WRITERS)
def test_only_an_unchanged_output_is_replaced(name, in_a_new_folder):
    writer = WRITERS[name]
    Path("out").write_bytes(NOTE)  # where a folder is needed
    refused = paleotype(writer.line)
    assert refused.exit_code and "out" in refused.stderr and "Errno" not in refused.stderr
    assert Path("out").read_bytes() == NOTE
    Path("out").unlink()

    for _ in range(1 + writer.repeats):
        done = paleotype(writer.line)
        assert done.exit_code == 0, done.output
    written = {file: file.read_bytes() for pattern in writer.files.split() for file in Path().glob(pattern)}
    assert written

    if name == "sorted":  # a copy is written again only when its scan has changed
        os.utime("../book/scan.png")
    for file, content in written.items():
        assert_left_alone(writer.line, file, content + NOTE)
        file.write_bytes(content)
    for file in written:
        shutil.rmtree("out")
        assert_left_alone(writer.line, file, NOTE)


@pytest.mark.parametrize("line", PROJECT_WRITERS)
def test_a_project_keeps_the_users_version_of_a_file_that_it_changes(line, in_a_new_folder):
    name, kept_in = PROJECT_WRITERS[line]
    file = Path(name)
    assert_left_alone("init . --data ../scans", Path("dvc.yaml"), NOTE)
    Path("dvc.yaml").unlink()
    assert paleotype("init . --data ../scans").exit_code == 0

    edited = file.read_bytes().replace(b"  - project_format: 2\n", b"") + NOTE  # as version 0.1 had it
    file.write_bytes(edited)
    done = paleotype(line)
    assert done.exit_code == 0 and kept_in in done.output, done.output
    assert file.read_bytes() != edited
    assert paleotype(line).exit_code == 0
    assert [kept.read_bytes() for kept in Path(kept_in).rglob(file.name)] == [edited]


def commands(group, above=""):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{above}{name} ")
        else:
            yield above + name, command


def test_every_command_and_option_that_writes_is_listed():
    lines = [f"{line} " for line in (*(writer.line for writer in WRITERS.values()), *PROJECT_WRITERS)]
    for name, command in commands(main):
        own = "".join(line for line in lines if line.startswith(f"{name} "))
        assert own or name in OTHER_COMMANDS, f"Add {name} to WRITERS, or to OTHER_COMMANDS if it only reads."
        for option in (each for each in command.params if isinstance(each, click.Option)):
            if isinstance(option.type, click.Path) and not option.type.exists:
                assert f" {option.opts[-1]} " in own, f"Add {name} {option.opts[-1]} to WRITERS."
