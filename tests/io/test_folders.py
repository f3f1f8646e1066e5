import pytest

from paleotype.errors import PaleotypeError
from paleotype.io.folders import Walk, find_images
from paleotype.outputs import OutputFolder
from support import scans
from support.archives import without_file_numbers


def create(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"something")


def found(folder, **options):
    return [path.relative_to(folder).as_posix() for path in find_images([folder], **options)]


def test_scans_are_found_in_order_and_side_files_passed_over(tmp_path):
    wanted = ["a.JPG", "b/1.TIF", "b/2.pdf", "c d.jp2", "مخطوط.png"]
    clutter = [
        "Thumbs.db",
        ".DS_Store",
        "._a.JPG",
        "a.xml",
        "a.JPG.md5",
        "README",
        "@eaDir/a.jpg",
        ".git/x.png",
        "mlruns/1/curves.png",
    ]
    create(tmp_path, [*reversed(wanted), *clutter])
    assert found(tmp_path) == wanted
    assert found(tmp_path, skip=[tmp_path / "b"]) == [name for name in wanted if name[0] != "b"]


def test_a_scan_without_its_extension_is_found_by_content(tmp_path):
    scans.KINDS["tiff"](tmp_path / "folio.001", scans.page())
    scans.KINDS["jpeg"](tmp_path / "folio", scans.page())
    assert found(tmp_path) == ["folio", "folio.001"]


def test_links_are_followed_and_loops_end_with_each_scan_found_once(tmp_path):
    create(tmp_path, ["scans/a/1.jpg", "scans/b/2.jpg", "elsewhere/3.jpg", "unrelated/4.jpg"])
    root = tmp_path / "scans"
    links = {"a/up": root, "a/b": root / "b", "b/a": root / "a", "out": tmp_path, "self": root / "self"}
    for name, target in (
        links | {"more": tmp_path / "elsewhere", "more/again": tmp_path / "elsewhere"}
    ).items():
        (root / name).symlink_to(target)
    assert found(root) == ["a/1.jpg", "b/2.jpg", "more/3.jpg", "self"]


def test_a_link_to_a_folder_that_is_away_is_listed_so_that_it_is_reported(tmp_path):
    for name in ("book", "notes.txt"):
        (tmp_path / name).symlink_to(tmp_path / "unmounted" / name)
    assert found(tmp_path) == ["book"]


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(PaleotypeError, match="nowhere does not exist"):
        found(tmp_path / "nowhere")


def test_files_that_are_passed_over_are_counted_and_unread_scan_formats_are_listed(tmp_path):
    create(tmp_path, ["a.djvu", "b.heic", "c.docx", "d.DOCX", "README", ".hidden"])
    walk = Walk()
    assert [path.name for path in walk.files(tmp_path)] == ["a.djvu", "b.heic"]
    assert walk.passed_over == {".docx": 2, "without an extension": 1}


def test_what_paleotype_wrote_is_not_taken_for_scans_but_scans_beside_it_are(tmp_path):
    create(tmp_path, ["out/mine.png", "old/scores.png", "old/mine.png", "other/scores.png"])
    (tmp_path / "old/trials.csv").write_text("trial,role,state,score\n")
    for name in ("plot.png", "deep/plot.png"):
        with OutputFolder(tmp_path / "out").write(name) as partial:
            partial.write_text("plot")
    assert found(tmp_path) == ["old/mine.png", "other/scores.png", "out/mine.png"]
    assert found(tmp_path / "out") == ["mine.png"]


def test_a_network_drive_without_file_numbers_is_not_empty(tmp_path, monkeypatch):
    create(tmp_path, ["a/1.jpg", "a/b/2.jpg", "skipped/3.jpg"])
    (tmp_path / "a/b/up").symlink_to(tmp_path.parent)
    without_file_numbers(monkeypatch)
    assert found(tmp_path, skip=[tmp_path / "skipped"]) == ["a/1.jpg", "a/b/2.jpg"]
