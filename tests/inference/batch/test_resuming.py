import csv
import io
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from paleotype.inference.batch.rows import CHECK, PLACE, SAFE
from paleotype.inference.batch.run import Archive, classify_archive
from paleotype.inference.predictor import Model
from paleotype.parallel import Executor
from support import scans
from support.archives import (
    classify,
    classify_command,
    classify_here,
    line_count,
    make_archive,
    read_rows,
    running,
    shared_model,
    wait_until,
)

QUIET = {"stderr": subprocess.PIPE, "text": True}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return shared_model(tmp_path_factory)


@pytest.fixture
def archive(tmp_path):
    return make_archive(tmp_path / "scans")


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.csv"


def many_pages(folder, copies):
    make_archive(folder / "000")
    for number in range(1, copies):
        shutil.copytree(folder / "000", folder / f"{number:03}", copy_function=os.link)
    return folder


@pytest.fixture(scope="module")
def large(tmp_path_factory, model):
    """An archive that takes long enough to interrupt, and what a clean run makes of it."""
    folder = many_pages(tmp_path_factory.mktemp("large"), 16)
    return folder, classify(model, folder).stdout


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_rerun_retries_redoes_and_adds_and_nothing_more(model, archive, tmp_path, form):
    output = tmp_path / f"out.{form}"
    mended = archive / "book-0/001.jpg"
    content, status = mended.read_bytes(), mended.stat()
    for status_wanted, data in ((3, bytes(len(content))), (0, content)):
        mended.write_bytes(data)
        os.utime(mended, ns=(status.st_atime_ns, status.st_mtime_ns))  # so that only its status tells
        done = classify_here(model, archive, "-o", output, status=status_wanted)
        if status_wanted:
            scans.save_book(archive / "bound.tif", [scans.page(7), scans.page(8)], "TIFF")
            scans.KINDS["png"](archive / "added.png", scans.page(9))
    assert "12 pages (8 from an earlier run)" in done.stderr
    assert output.read_text() == classify_here(model, archive, "--format", form).stdout


def test_rows_of_absent_files_are_kept_and_those_of_moved_files_not_doubled(
    model, archive, output, tmp_path, monkeypatch
):
    classify_here(model, archive, "-o", output)
    shutil.rmtree(archive / "book-0")
    (archive / "book-1").rename(archive / "renamed")
    monkeypatch.chdir(tmp_path)
    done = classify_here(model, "scans", "-o", output)
    assert "9 pages (6 from an earlier run)" in done.stderr
    assert "keeps 3 rows" in done.stderr
    folders = [row["path"].split("/")[-2] for row in read_rows(output)]
    assert folders == ["book-0"] * 3 + ["scans"] * 6 + ["renamed"] * 3


def test_two_models_are_never_mixed(model, archive, output, tmp_path_factory):
    classify_here(model, archive, "-o", output)
    before = output.read_bytes()
    done = classify_here(shared_model(tmp_path_factory, 1), archive, "-o", output, status=1)
    assert f"holds rows of the model {Model(model).identity}" in done.stderr
    assert output.read_bytes() == before


def test_files_of_one_name_in_two_working_folders_are_two_pages(model, archive, output, monkeypatch):
    (archive / "link").symlink_to("book-0")
    for folder in ("book-0", "book-1", "book-0"):
        monkeypatch.chdir(archive / folder)
        done = classify_here(model, ".", "-o", output)
    assert "3 from an earlier run" in done.stderr
    assert "3 from an earlier run" in classify_here(model, archive / "link", "-o", output).stderr
    assert sorted(row["location"] for row in read_rows(output)) == sorted(map(str, archive.glob("book-*/*")))


def test_rows_move_with_their_working_folder(model, archive, tmp_path, monkeypatch):
    monkeypatch.chdir(archive)
    classify_here(model, ".", "-o", "out.csv")
    moved = archive.rename(tmp_path / "moved")
    assert "12 pages (12 from an earlier run)" in classify_here(model, ".", "-o", "out.csv").stderr
    assert (moved / "out.csv").read_text() == classify_here(model, ".").stdout


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_an_edited_row_is_never_replaced(model, archive, tmp_path, form):
    output, folder = tmp_path / f"out.{form}", archive / "book-0"
    (folder / "last.jpg").touch()
    classify_here(model, folder, "-o", output, status=3)
    # As an editor may save it: with other line breaks, and none at the end.
    edited = output.read_text().replace("the file is empty", "ask for a new scan").strip()
    output.write_bytes(edited.replace("\n", "\r\n").encode())
    assert "keeps 1 edited row" in classify_here(model, folder, "-o", output, status=3).stderr
    assert output.read_text() == f"{edited}\n"
    scans.KINDS["jpeg"](folder / "last.jpg", scans.page())
    assert "was edited" in classify_here(model, folder, "-o", output, status=1).stderr
    assert output.read_text() == f"{edited}\n"


@pytest.mark.parametrize("columns", [["note"], ["p_mine"], ["note", "note_confidence"]])
def test_a_column_that_the_user_added_is_never_dropped(model, archive, output, columns):
    classify_here(model, archive / "book-0", "-o", output)
    header, *rows = csv.reader(io.StringIO(output.read_text()))
    at = header.index("pages")
    lines = [
        [*header[:at], *columns, *header[at:]],
        *([*row[:at], *"1" * len(columns), *row[at:]] for row in rows),
    ]
    output.write_text(edited := "".join(",".join(line) + "\n" for line in lines))
    assert "left alone" in classify_here(model, archive, "-o", output, status=1).stderr
    assert output.read_text() == edited


def as_released(output):
    """Take out of an output what the first release did not write."""
    new = {*SAFE, *PLACE, CHECK}
    if output.suffix == ".csv":
        rows = [{key: value for key, value in row.items() if key not in new} for row in read_rows(output)]
        lines = [",".join(cells) for cells in (rows[0], *(row.values() for row in rows))]
    else:
        rows = map(json.loads, output.read_text().splitlines())
        lines = [json.dumps({key: value for key, value in row.items() if key not in new}) for row in rows]
    output.write_text("".join(f"{line}\n" for line in lines))


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_rows_of_the_first_release_are_migrated_and_not_done_again(
    model, archive, tmp_path, monkeypatch, form
):
    output = tmp_path / f"out.{form}"
    monkeypatch.chdir(archive / "book-0")
    classify_here(model, ".", "-o", output)
    as_released(output)
    monkeypatch.chdir(archive / "book-1")  # where files of the same names are other pages
    assert "keeps 3 rows" in classify_here(model, ".", "-o", output).stderr
    monkeypatch.chdir(archive / "book-0")
    scans.KINDS["jpeg"](archive / "book-0/001.jpg", scans.page(9))
    assert "3 pages (2 from an earlier run)" in classify_here(model, ".", "-o", output).stderr
    fresh = classify_here(model, ".", "--format", form).stdout.splitlines()
    assert output.read_text().splitlines()[-3:] == fresh[-3:]
    assert line_count(output) == len(fresh) + 3


def test_rows_of_the_latin_model_say_how_to_go_on(model, archive, output):
    classify_here("latin", archive / "book-0/000.jpg", "-o", output)
    as_released(output)
    assert "Add -m latin" in classify_here(model, archive, "-o", output, status=1).stderr


def test_a_full_disk_stops_the_run_and_loses_nothing(model, archive, output):
    clean = classify(model, archive).stdout
    room = len(clean) - 250  # inside a row of the last book

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert (
        "cannot be written" in classify(model, archive, "-o", output, status=1, preexec_fn=fill_disk).stderr
    )
    assert output.stat().st_size == room
    assert "from an earlier run" in classify(model, archive, "-o", output).stderr
    assert output.read_text() == clean


def test_ctrl_c_ends_in_one_line_and_the_same_command_goes_on(model, large, output):
    folder, clean = large

    def as_in_a_terminal():  # a shell's background job, as the tests may be, ignores Ctrl-C
        os.setsid()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with running(classify_command(model, folder, "-o", output), preexec_fn=as_in_a_terminal, **QUIET) as run:
        wait_until(lambda: line_count(output) > 5)
        os.killpg(run.pid, signal.SIGINT)  # as a terminal does, to the workers too
        said = run.communicate()[1]
    assert (run.returncode, said.splitlines()[-1]) == (130, "Interrupted. Run the same command to go on.")
    assert "Traceback" not in said
    classify(model, folder, "-o", output)
    assert output.read_text() == clean


def test_a_killed_worker_costs_nothing_and_a_second_run_is_kept_out(model, large, output):
    folder, clean = large
    with running(classify_command(model, folder, "-o", output, "--workers", 2), **QUIET) as run:
        wait_until(lambda: line_count(output) > 5)
        run.suspend()
        assert "another run" in classify(model, folder, "-o", output, status=1).stderr
        run.children()[-1].kill()
        run.resume()
        said = run.communicate()[1]
    assert (run.returncode, "Traceback" in said) == (0, False), said
    assert output.read_text() == clean


def test_lost_storage_stops_the_run_without_rows_for_it(model, large, output, tmp_path):
    mount = tmp_path / "mount"
    mount.symlink_to(large[0])
    with running(classify_command(model, mount, "-o", output, "--workers", 1), **QUIET) as run:
        wait_until(lambda: line_count(output) > 5)
        mount.unlink()
        assert "can no longer be read" in run.communicate()[1]
    assert run.returncode == 1
    assert {row["status"] for row in read_rows(output)} == {"ok"}
    mount.symlink_to(large[0])
    classify(model, mount, "-o", output)
    clean = list(csv.DictReader(io.StringIO(large[1])))
    assert [(row["location"], row["p_roman"]) for row in read_rows(output)] == [
        (row["location"], row["p_roman"]) for row in clean
    ]


def test_a_file_that_crashes_its_worker_costs_only_its_own_row(model, archive, output):
    class Fragile(Model):
        def __reduce__(self):
            return Fragile, (self.content, 1)

        def classify_scan(self, scan):
            if scan.pixels.shape == (99, 99):
                os.kill(os.getpid(), signal.SIGKILL)
            return Model.classify_scan(self, scan)

    scans.KINDS["png"](archive / "book-0/001-fatal.png", scans.page(0, 99, 99))
    summary = classify_archive(Archive([archive], output), Fragile(model), Executor(2))
    assert summary.statuses == {"ok": 12, "unreadable": 1}
    (lost,) = (row for row in read_rows(output) if row["status"] == "unreadable")
    assert lost["path"].endswith("fatal.png")
    assert "crashed" in lost["message"]


@pytest.mark.slow
def test_twenty_kills_at_random_moments_give_the_output_of_one_clean_run(model, output, tmp_path):
    folder, chance = many_pages(tmp_path / "scans", 120), random.Random(0)
    (folder / "000/empty.jpg").touch()  # so that every start rewrites the file, and the end reorders it
    clean = classify(model, folder, status=3).stdout
    for _ in range(20):
        with running(classify_command(model, folder, "-o", output, "--workers", 2), **QUIET) as run:
            # Counted in rows and processor time, so that a slow machine is killed at the same stages.
            rows, seconds = line_count(output) + chance.randint(1, 50), chance.uniform(0.1, 0.7)
            wait_until(lambda: line_count(output) >= rows or sum(run.cpu_times()[:2]) > seconds)  # noqa: B023
            time.sleep(chance.uniform(0, 0.02))
            workers = run.children()
            run.kill()
            assert run.wait() == -signal.SIGKILL
            wait_until(lambda: not any(map(is_alive, workers)))  # noqa: B023
    assert 20 < line_count(output) < clean.count("\n")
    classify(model, folder, "-o", output, status=3)
    assert output.read_text() == clean


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
