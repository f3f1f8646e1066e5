import pytest

from paleotype.data.loading import open_collection
from paleotype.data.manifest import read_manifest, write_manifest
from paleotype.data.reading import read_collection
from paleotype.errors import PaleotypeError
from paleotype.files import value_digest
from paleotype.parallel import Executor
from paleotype.taxonomy import Node
from support.collections import make


@pytest.fixture
def root(tmp_path):
    return make(tmp_path, "textualis/ms/1.png", "gothic/other/2.png")


def test_a_taxonomy_goes_wherever_its_collection_does(root):
    plain = read_collection(root)
    (root / "taxonomy.csv").write_text(
        "Parent;Name;ISO 15924;Production;Remark\ngothic;textualis;latn;Handwritten;x\n;gothic;;;\n;gothic\n"
    )
    collection = open_collection(root, Executor(1))
    assert collection.taxonomy == (Node("textualis", "gothic", "Latn", "handwritten"), Node("gothic"))
    assert collection.notes == plain.notes and collection.part("test").taxonomy == collection.taxonomy
    write_manifest(collection, root / "manifest")
    assert read_manifest(root / "manifest", root) == collection
    # Studies are found again by the digest, so that of a collection with no taxonomy must never change.
    released = value_digest(sorted((item.key, item.label, item.book) for item in plain.items))
    assert plain.digest == released != collection.digest


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("textualis,gothic\ngothic,textualis", "cycle: .*gothic > textualis"),
        ("textualis,textualis\ngothic,", "cycle"),
        ("textualis,Gothic\ngothic,", r"line 2 .* parent 'Gothic', which has no row .*there is 'gothic'"),
        ("textualis,gothic\ngothic,\ntextualis,", "'textualis' twice, on lines 2 and 4"),
        ("gothic,", "lacks 1 class .*'textualis'"),
        ("gothic,,Latin\ntextualis,", "line 2 has 'Latin' under iso15924"),
        (",gothic", "line 2 has no name"),
        ("0,\n" + "".join(f"{n + 1},{n}\n" for n in range(2000)), "levels deep"),
    ],
    ids=range(8),
)
def test_a_table_that_is_not_a_tree_of_the_classes_is_refused(root, rows, message):
    (root / "taxonomy.csv").write_text(f"name,parent,iso15924\n{rows}\n")
    with pytest.raises(PaleotypeError, match=message):
        read_collection(root)
