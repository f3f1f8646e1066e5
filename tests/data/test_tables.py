import csv
import io
import unicodedata
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paleotype.data import sheets
from paleotype.data.tables import holds_labels, read_table
from paleotype.errors import PaleotypeError
from paleotype.spreadsheet import write_csv

WORDS = [
    "bâtarde",
    "Köln",
    "Évrard",
    "gótica",
    "01",
    "NA",
    "1e5",
    "Paris, BnF; lat. 1",
    'the "Red" book',
    "'t Hoen",
]
ROWS = st.lists(st.tuples(*[st.sampled_from(WORDS)] * 3), min_size=1, max_size=5)


def cells(table, encoding=None):
    return [(row.path, row.label, row.book) for row in read_table(table, encoding)]


@given(
    rows=ROWS,
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    order=st.permutations(range(3)),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    title=st.sampled_from([[], [["Scripts, by hand; 2nd list"], []]]),
    padding=st.sampled_from(["", " ", "\xa0"]),
    gaps=st.sampled_from([[], [[]], [["", "", ""]]]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_way_of_saving_gives_the_same_rows(
    tmp_path_factory, rows, delimiter, encoding, newline, order, case, title, padding, gaps, quoting
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=newline, quoting=quoting)
    writer.writerows(title)
    for row in [[case(name) for name in ("path", "label", "book")], *rows]:
        writer.writerows([[f"{padding}{row[place]}{padding}" for place in order], *gaps])
    table = tmp_path_factory.getbasetemp() / "saved.csv"
    table.write_bytes(text.getvalue().encode(encoding))
    assert cells(table) == rows
    assert read_table(table)[0].line == len(title) + len(gaps) + 2


@given(st.lists(st.text("ab01 '\"=+-@,;.é", min_size=1).map(str.strip).filter(bool), min_size=3, max_size=3))
def test_tables_written_for_spreadsheets_read_back(tmp_path_factory, row):
    table = tmp_path_factory.getbasetemp() / "written.csv"
    write_csv(table, ["path", "label", "book"], [row])
    assert cells(table) == [tuple(row)]


@given(st.binary(max_size=60) | st.text('a,;"\n\r\0', max_size=30).map(lambda s: f"path,label\n{s}".encode()))
def test_any_bytes_give_rows_or_a_message(tmp_path_factory, content):
    table = tmp_path_factory.getbasetemp() / "any.csv"
    table.write_bytes(content)
    try:
        read_table(table)
    except PaleotypeError as error:
        assert "any.csv" in str(error) and "\n" not in str(error)


def saved_in(tmp_path, code_page, words):
    rows = [(f"scans/f{n:03}.jpg", words[n % 2], f"{words[2 + n % 2]} 12") for n in range(200)]
    text = "".join(";".join(row) + "\r\n" for row in [("path", "label", "book"), *rows])
    (tmp_path / "t.csv").write_bytes(text.encode(code_page))
    return rows


@pytest.mark.parametrize(
    "words", ["bâtarde, textualis, Muñoz, Gießen", "a, b, Forlì, Tromsø", "a, b, St John’s – “Nero”, MS 4º"]
)
def test_a_western_table_is_read(tmp_path, words):
    rows = saved_in(tmp_path, "cp1252", words.split(", "))
    assert cells(tmp_path / "t.csv") == rows


@pytest.mark.parametrize(
    ("code_page", "book"),
    [
        ("cp1250", "Wrocław"),
        ("cp1251", "Троицк"),
        ("cp1253", "Πάτμος"),
        ("cp1255", "ירושלים"),
        ("cp1256", "الأزهرية"),
        ("cp932", "源氏物語"),
        ("gbk", "永乐大典"),
    ],
)
def test_another_code_page_is_read_when_named_and_is_never_passed_over(tmp_path, code_page, book):
    rows = saved_in(tmp_path, code_page, ["a", "b", "BnF", book])
    assert holds_labels(tmp_path / "t.csv")
    assert cells(tmp_path / "t.csv", code_page) == rows


def test_a_wrong_encoding_is_named_and_unicode_needs_none(tmp_path):
    saved_in(tmp_path, "cp1250", ["a", "b", "BnF", "Ťažký"])
    with pytest.raises(PaleotypeError, match=r"not text in the encoding Windows-1252.*--encoding"):
        read_table(tmp_path / "t.csv")
    for unknown in ("polish", "base64"):
        with pytest.raises(PaleotypeError, match=f"no encoding '{unknown}'"):
            read_table(tmp_path / "t.csv", unknown)
    rows = saved_in(tmp_path, "utf-8", ["a", "b", "BnF", "Ťažký"])
    assert cells(tmp_path / "t.csv", "cp1250") == rows


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "path,page,status,label,confidence,model,file_stamp\na.jpg,1,ok,x,0.9,m,1b2\n"),
        ("t.csv", "Path;Status;Label;Confidence\na.jpg;uncertain;x;0,4\nb.jpg;blank;;\n"),
        ("t.jsonl", '{"path": "a.jpg", "status": "ok", "label": "x", "confidence": 0.9}\n'),
    ],
)
def test_the_output_of_classify_is_not_a_label_table(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert not holds_labels(tmp_path / name)
    with pytest.raises(PaleotypeError, match="a model's guesses"):
        read_table(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffpath,page,book,label\n"a.jpg",1,"","x"\n',
        "path,label,status,confidence\na.jpg,x,checked,high\n",
    ],
    ids=["the review page's", "the user's own"],
)
def test_decisions_are_labels(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert holds_labels(tmp_path / "t.csv") and cells(tmp_path / "t.csv") == [("a.jpg", "x", "")]


def test_other_names_for_columns_and_further_columns(tmp_path):
    table = tmp_path / "t.csv"
    label = unicodedata.normalize("NFD", "bâtarde")
    table.write_text(
        f"sep=;\nShelfmark;File Name;Script;Century\nlat. 1;a.jpg;{label};15\n", encoding="utf-8"
    )
    assert cells(table) == [("a.jpg", "bâtarde", "lat. 1")]
    assert read_table(table)[0].others == {"Century": "15"}


def test_workbook_with_a_title_numbers_and_merged_cells(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["About this list"])
    sheet = workbook.create_sheet()
    for row in (["Scripts"], [], ["Label", "Path", "Book"], [1, "a.jpg", 12.0], ["NA", "b.jpg"]):
        sheet.append(row)
    sheet["A4"].number_format = "00"
    sheet.merge_cells("C4:C5")
    workbook.save(tmp_path / "t.xlsx")
    assert cells(tmp_path / "t.xlsx") == [("a.jpg", "01", "12"), ("b.jpg", "NA", "12")]

    workbook.copy_worksheet(sheet)
    workbook.save(tmp_path / "t.xlsx")
    with pytest.raises(PaleotypeError, match="labels on 2 sheets"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("a.jpg,textualis\n", "no header"),
        ("path,script,type\na,b,c\n", "line 1 has several columns that could be the label: script, type"),
        ("path,label,book\na.jpg,x,Paris, BnF\n", "line 2 has more cells"),
        ('path,label,remark\na.jpg,x,"torn\nb.jpg,y,\n', "line 2 opens a quotation mark"),
    ],
)
def test_an_ambiguous_table_is_refused_by_line(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(PaleotypeError, match=message):
        read_table(tmp_path / "t.csv")


def test_size_limits_hold_before_anything_is_read(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(sheets.MAX_TABLE_BYTES + 1)
    with pytest.raises(PaleotypeError, match="over the limit of 256 MB"):
        read_table(tmp_path / "huge.csv")

    workbook = openpyxl.Workbook()
    workbook.active["XFD1048576"] = "far"
    workbook.save(tmp_path / "wide.xlsx")
    with pytest.raises(PaleotypeError, match="spans over"):
        read_table(tmp_path / "wide.xlsx")

    monkeypatch.setattr(sheets, "MAX_TABLE_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(2**21))
    with pytest.raises(PaleotypeError, match="holds 2 MB, over the limit"):
        read_table(tmp_path / "packed.xlsx")
