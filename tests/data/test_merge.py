import pytest

from paleotype.data.loading import read_collections
from paleotype.data.merge import in_terms_of
from paleotype.errors import PaleotypeError
from paleotype.taxonomy import Node
from support.collections import make


@pytest.fixture
def two(tmp_path):
    """Two collections of one name, of which the first has a taxonomy."""
    first = make(tmp_path / "old/scans", "a/ms/1.png", "b/ms/1.png")
    (first / "taxonomy.csv").write_text("name,parent\nhand,\na,hand\nb,hand\n")
    return [first, make(tmp_path / "new/scans", "a/ms/1.png", "c/other/1.png")]


def test_without_prefixes_classes_of_one_name_are_one(two):
    both = read_collections(two)
    assert both.classes == ["a", "b", "c"] and len({item.name for item in both.items}) == 4
    assert both.taxonomy == (Node("hand"), Node("a", "hand"), Node("b", "hand"), Node("c"))


def test_prefixes_reach_the_taxonomy(two):
    both = read_collections(dict(zip("xy", two, strict=True)))
    assert both.classes == ["x/a", "x/b", "y/a", "y/c"] and Node("x/a", "x/hand") in both.taxonomy
    assert Node("x/a", "x/hand") in in_terms_of(read_collections(two[0]), both.classes).taxonomy


def test_collections_that_disagree_are_not_merged(two):
    (two[1] / "taxonomy.csv").write_text("name,parent\na,\nc,\n")
    with pytest.raises(PaleotypeError, match="different rows for 'a'"):
        read_collections(two)
    (two[1] / "taxonomy.csv").unlink()
    (two[1] / "c").rename(two[1] / "B ")
    (two[1] / "a").rename(two[1] / "Hand")
    (two[0] / "a").rename(two[0] / "hand")
    with pytest.raises(PaleotypeError, match=r"'hand' \(scans\) and 'Hand' \(scans-2\)"):
        read_collections(two)
