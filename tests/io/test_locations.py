import ntpath
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from paleotype.io import locations
from paleotype.io.locations import NO_FOLDER, common_folder, natural_order, parts_below


def test_scans_on_two_windows_drives_are_named_from_their_drives(monkeypatch):
    class WindowsPath(PureWindowsPath):
        def is_dir(self):
            return True

    monkeypatch.setattr(locations, "os", SimpleNamespace(path=ntpath))
    monkeypatch.setattr(locations, "Path", WindowsPath)
    root = common_folder([r"C:\scans", r"D:\scans"])
    assert parts_below(r"C:\scans\1.jpg", root) == ("C", "scans", "1.jpg")
    assert parts_below(r"\\server\share\1.jpg", root) == ("server", "share", "1.jpg")
    assert parts_below(r"C:\scans\a\1.jpg", common_folder([r"C:\scans\a", r"C:\scans\b"])) == ("a", "1.jpg")


def test_addresses_have_no_folder_and_are_named_from_their_host(tmp_path):
    url = "https://user@library.test/a/1.jpg#mark"
    assert (common_folder([url]), common_folder([url, tmp_path])) == (NO_FOLDER, tmp_path)
    assert parts_below(url, Path("/")) == ("library.test", "a", "1.jpg")


@given(st.lists(st.integers(0, 10**30), unique=True), st.integers(0, 4))
def test_numbers_in_names_sort_by_their_value(numbers, width):
    names = {number: f"f{number:0{width}}r.jpg" for number in numbers}
    assert sorted(names.values(), key=natural_order) == [names[number] for number in sorted(numbers)]
