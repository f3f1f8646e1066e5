"""Files and folders that could give a wrong result without any error."""

import os
import shutil

import cv2
import numpy as np
import pytest

from paleotype.data.reading import read_collection
from paleotype.errors import PaleotypeError
from paleotype.files import write_atomically
from paleotype.io.decoding import read_scan
from paleotype.io.folders import find_images
from paleotype.io.pages import file_page


def test_pictures_left_by_mlflow_are_not_a_class(rendered_pages, tmp_path):
    scans = shutil.copytree(rendered_pages, tmp_path / "scans")
    shutil.copytree(next(scans.iterdir()), scans / "mlruns")
    assert read_collection(scans).classes == read_collection(rendered_pages).classes


def test_labels_in_a_format_that_is_not_read_are_not_passed_over(rendered_pages, tmp_path):
    (tmp_path / "vol1").mkdir()
    shutil.copy(min(rendered_pages.rglob("*.jpg")), tmp_path / "vol1/1.jpg")
    (tmp_path / "labels.ods").write_bytes(b"PK")
    with pytest.raises(PaleotypeError, match=r"labels\.ods .* Save it as xlsx or CSV"):
        read_collection(tmp_path)
    (tmp_path / "labels.csv").write_text("path,label\nvol1/1.jpg,caroline\n")
    assert read_collection(tmp_path).classes == ["caroline"]


def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(PaleotypeError, match="a pipe or a device"):
        write_atomically(tmp_path / "pipe", "text")
    assert (tmp_path / "pipe").is_fifo()


def test_a_hot_pixel_does_not_darken_twelve_bits_stored_in_sixteen(rendered_pages, tmp_path):
    page = read_scan(file_page(min(rendered_pages.rglob("*.jpg")))).pixels
    deep = page.astype(np.uint16) * 16
    deep[0, 0] = 65535
    cv2.imwrite(str(tmp_path / "deep.tif"), deep)
    assert np.abs(read_scan(file_page(tmp_path / "deep.tif")).pixels.astype(int) - page)[1:].max() <= 1


def test_a_bitmap_is_found_whatever_its_extension(tmp_path):
    (tmp_path / "folio.001").write_bytes(cv2.imencode(".bmp", np.zeros((8, 8), np.uint8))[1].tobytes())
    (tmp_path / "notes.002").write_text("BM Add. 1234, folio 1")
    assert [path.name for path in find_images([tmp_path])] == ["folio.001"]
