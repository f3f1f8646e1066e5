import pytest

from paleotype.taxonomy import Node, Taxonomy
from support.trees import NODES

TREE = Taxonomy(NODES)


@pytest.mark.parametrize(
    ("name", "route", "level", "branch"),
    [
        ("latin", None, "route", ""),
        ("hand", "hand", "route", "hand"),
        ("gothic", "hand", "family", "hand"),
        ("textualis", "hand", "class", "hand"),
        ("fraktur", "print", "class", "print"),  # it has only classes below it
        ("greek-hand", "greek", "class", ""),
        ("not listed", "not listed", "route", ""),
    ],
)
def test_each_name_has_a_route_a_level_and_a_branch(name, route, level, branch):
    assert (TREE.route(name), TREE.level(name), TREE.branch(name)) == (route, level, branch)


def test_routes_lie_where_the_writing_system_stops_changing():
    tree = Taxonomy([*NODES, Node("schwabacher", "fraktur", "Latf", "printed")])
    assert [tree.route(name) for name in ("print", "schwabacher", "roman")] == [None, "fraktur", "roman"]


def test_without_codes_the_routes_are_the_top_of_the_tree():
    tree = Taxonomy(Node(node.name, node.parent) for node in NODES)
    assert (tree.route("textualis"), tree.name_at("family", "textualis")) == ("latin", "hand")
