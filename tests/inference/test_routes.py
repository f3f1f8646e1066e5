import pytest

import paleotype
from paleotype.errors import PaleotypeError
from paleotype.files import project_template
from paleotype.inference.routes import read_routes
from paleotype.taxonomy import Taxonomy
from support.archives import TREE, TREE_CLASSES, classify_here, make_book, read_rows, tree_model

TABLE = "name,ocr_model\nlatin,lat\nitalic,ita\nfraktur,\n*,by-hand\n"


def routes_in(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return read_routes(path, Taxonomy(TREE), TREE_CLASSES)


@pytest.mark.parametrize(
    "text",
    [TABLE, "\ufeff" + TABLE.replace(",", ";").replace("\n", "\r\n"), TABLE.replace("latin,", " Latin , ")],
)
def test_a_page_gets_the_model_of_its_nearest_listed_ancestor(tmp_path, text):
    routes = routes_in(tmp_path / "routes.csv", text)
    picks = {"italic": "ita", "roman": "lat", "antiqua": "lat", "fraktur": None, "greek": "by-hand"}
    for safe_label, model in (picks | {None: "by-hand", "blank": None}).items():
        assert routes.pick(safe_label) == model


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE + "greak,grc\n", "greak"),
        (TABLE + "latin,eng\n", "two models"),
        (TABLE + "greek,grc,ell\n", "more cells"),
        (TABLE + "greek,gréc\n", "UTF-8"),
        ("name,ocr_model\n", "no rows"),
        ("", "columns"),
    ],
)
def test_a_mistake_in_the_table_is_named(tmp_path, text, cause):
    with pytest.raises(PaleotypeError, match=cause):
        routes_in(tmp_path / "routes.csv", text, "cp1252")


def test_rows_and_books_follow_the_table_without_being_classified_again(
    tmp_path_factory, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    book = make_book(tmp_path / "a", ["antiqua", "italic", "doubtful", "blank", "antiqua", "antiqua"])
    command = (tree_model(tmp_path_factory, monkeypatch), book, "-o", "out.csv", "--books", "books.csv")
    classify_here(*command)
    plain = (tmp_path / "out.csv").read_text()
    for name in ("lat", "eng"):
        (tmp_path / "routes.csv").write_text(TABLE.replace(",lat", f",{name}"))
        assert "6 from an earlier run" in classify_here(*command, "--routes", "routes.csv").stderr
        picked = [
            row["ocr_model"] for table in ("out.csv", "books.csv") for row in read_rows(tmp_path / table)
        ]
        assert picked == [name, "ita", "by-hand", "", name, name, name]
    classify_here(*command)
    assert (tmp_path / "out.csv").read_text() == plain


@pytest.mark.parametrize(("engine", "fraktur"), [("tesseract", "frk"), ("kraken", "german_print.mlmodel")])
def test_the_examples_fit_the_default_model(engine, fraktur):
    model = paleotype.load()
    routes = read_routes(project_template() / f"configs/routes/{engine}.csv", model.taxonomy, model.classes)
    assert routes.pick("print-fraktur") == fraktur
