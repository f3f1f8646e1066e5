import json
import subprocess
import sys
import tomllib

import pytest
from lxml import etree
from ocrd import Resolver, run_processor
from ocrd_utils import MIMETYPE_PAGE
from ocrd_validators import OcrdToolValidator, WorkspaceValidator
from PIL import Image

from paleotype.errors import PaleotypeError
from paleotype.service.ocrd.processor import PaleotypeProcessor
from support import ROOT, scans
from support.layouts import ONLY, VERSES, coords, page_xml, verses_as_page_xml, verses_page

PIXELS, LINES = verses_page()
CODES = [code for code, _ in VERSES]
IMAGE = "IMG/scan.png"


def make_workspace(folder, layout, pixels=PIXELS, **saving):
    workspace = Resolver().workspace_from_nothing(directory=str(folder))
    workspace.mets.unique_identifier = "urn:test"
    (folder / "IMG").mkdir()
    Image.fromarray(pixels).save(folder / IMAGE, dpi=(300, 300), **saving)
    workspace.add_file("IMG", file_id="IMG_1", page_id="P_1", mimetype="image/png", local_filename=IMAGE)
    content = layout.replace("<PcGts", '<PcGts pcGtsId="SEG_1"')
    workspace.add_file(
        "SEG", content, file_id="SEG_1", page_id="P_1", mimetype=MIMETYPE_PAGE, local_filename="SEG/SEG_1.xml"
    )
    workspace.save_mets()
    return workspace


def process(workspace, group="SEG", **parameter):
    run_processor(
        PaleotypeProcessor,
        workspace=workspace,
        input_file_grp=group,
        output_file_grp="OUT",
        parameter={"only": ONLY, **parameter},
    )


def scripts(folder, element="TextLine"):
    found = etree.parse(folder / "OUT/OUT_1.xml").iter(f"{{*}}{element}")
    return [each.get("primaryScript", "")[:4] for each in found]


def ocrd_paleotype(*arguments, **options):
    command = [sys.executable, "-c", "from paleotype.service.ocrd import main; main()", *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_the_tool_description_is_valid_and_has_the_packages_version():
    description = json.loads((ROOT / "src/paleotype/service/ocrd/ocrd-tool.json").read_text())
    report = OcrdToolValidator.validate(description)
    assert report.errors + report.warnings == []
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["version"].split(".")[:3] == description["version"].split(".")


def test_the_command_answers_each_line_and_leaves_a_valid_workspace(tmp_path):
    make_workspace(tmp_path, verses_as_page_xml(LINES, image=IMAGE))
    done = ocrd_paleotype("-I", "SEG", "-O", "OUT", "-P", "only", json.dumps(ONLY), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert scripts(tmp_path) == CODES
    assert 'value="ocrd-paleotype"' in (tmp_path / "OUT/OUT_1.xml").read_text()
    report = WorkspaceValidator.validate(
        Resolver(), str(tmp_path / "mets.xml"), skip=["mets_file_group_names"]
    )
    assert report.errors == []


def test_earlier_steps_and_an_exif_tag_do_not_move_the_lines(tmp_path):
    """The page lies on its side, which an earlier step has noted. OCR-D ignores the EXIF tag."""
    sideways = [((top, 1000 - right, bottom, 1000 - left), None) for (left, top, right, bottom), _ in LINES]
    layout = verses_as_page_xml(sideways, image=IMAGE, size=(600, 1000))
    border = f"<Border>{coords(90, 5, 500, 995)}</Border>"
    earlier = f'<AlternativeImage filename="gone.png" comments="binarized"/>{border}'
    layout = layout.replace('imageHeight="1000">', f'imageHeight="1000" orientation="90">{earlier}')
    process(make_workspace(tmp_path, layout, PIXELS.T[::-1], exif=scans.exif(3)))
    assert scripts(tmp_path) == CODES


def test_regions_are_answered_on_request(tmp_path):
    regions = "".join(f'<TextRegion id="r{y}">{coords(20, y, 990, y + 135)}</TextRegion>' for y in (115, 252))
    process(make_workspace(tmp_path, page_xml(regions, image=IMAGE)), level="region")
    assert scripts(tmp_path, "TextRegion") == ["Grek", "Latn"]


def test_a_bare_image_is_answered_as_a_whole(tmp_path):
    process(make_workspace(tmp_path, page_xml("", image=IMAGE), PIXELS[110:252]), group="IMG")
    assert scripts(tmp_path, "Page") == ["Grek"]


def test_a_missing_model_is_named():
    with pytest.raises(PaleotypeError, match=r"no model gone\.onnx"):
        PaleotypeProcessor(None, parameter={"model": "gone.onnx"})
