"""The one rule for replacing files."""

import json

import pytest

from paleotype.errors import PaleotypeError
from paleotype.outputs import RECORD, OutputFolder, check_output


def write(folder, name, text):
    with OutputFolder(folder).write(name) as partial:
        partial.write_text(text)


def test_only_what_paleotype_wrote_and_nobody_changed_is_replaced(tmp_path):
    for text in ("first", "second"):
        write(tmp_path, "a.csv", text)
    assert (tmp_path / "a.csv").read_text() == "second"
    (tmp_path / "a.csv").write_text("edited")
    (tmp_path / "b.csv").write_text("foreign")
    for name, cause in (("a.csv", "has been changed"), ("b.csv", "was not written")):
        with pytest.raises(PaleotypeError, match=cause):
            write(tmp_path, name, "third")
        assert not OutputFolder(tmp_path).remove(name)
    assert [path.read_text() for path in sorted(tmp_path.glob("*.csv"))] == ["edited", "foreign"]


def test_a_file_that_appears_during_the_work_is_left_alone(tmp_path):
    with pytest.raises(PaleotypeError), OutputFolder(tmp_path).write("a.csv") as partial:
        partial.write_text("ours")
        (tmp_path / "a.csv").write_text("theirs")
    assert (tmp_path / "a.csv").read_text() == "theirs"


def test_a_record_cannot_name_a_file_outside_its_folder(tmp_path):
    write(tmp_path / "out", "a.csv", "same")
    (tmp_path / "outside.csv").write_text("same")
    record = tmp_path / "out" / RECORD
    _, digest = json.loads(record.read_text())
    record.write_text(record.read_text() + "\n" + json.dumps(["../outside.csv", digest]) + '\n["cut sh')
    assert OutputFolder(tmp_path / "out").names() == ["a.csv"]


def test_a_place_that_cannot_be_written_is_named_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(PaleotypeError, match="cannot be written"):
        check_output(tmp_path / "file" / "a.csv")
