import csv
import io
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paleotype.inference.batch.rows import is_intact, row_fields, row_format
from paleotype.inference.prediction import Prediction
from paleotype.spreadsheet import cell_text, csv_line

AWKWARD = st.text("a1=+-@'\",;\n\r\t é0.", min_size=1, max_size=8)


@pytest.mark.parametrize("text", ["=1+1", "+x", "-x", "@SUM(A1)", " =x", "\t=x", "01", "1e5", "3-4", "TRUE"])
def test_what_a_spreadsheet_would_run_or_convert_is_marked_as_text(text):
    assert csv_line([text, -1.5, None]) == f"'{text},-1.5,\n"


@pytest.mark.parametrize("text", ["textualis", "001.jpg", "12", "NA", "a=b"])
def test_other_text_is_left_alone(text):
    assert csv_line([text, 1]) == f"{text},1\n"


@given(st.lists(AWKWARD, min_size=1))
def test_any_text_can_be_read_back(cells):
    (read,) = csv.reader(io.StringIO(csv_line(cells), newline=""))
    assert list(map(cell_text, read)) == cells


@pytest.mark.parametrize("name", ["csv", "jsonl"])
@given(names=st.lists(st.tuples(AWKWARD, AWKWARD), min_size=1, max_size=3))
def test_an_output_cut_anywhere_gives_just_its_whole_rows(name, names):
    rows, written = row_format(name, list(dict.fromkeys(label for _, label in names))), []
    for path, label in names:
        prediction = Prediction("ok", label, 0.5, {label: 0.5}, path=path, safe_label=label)
        written.append(rows.row(row_fields(prediction, 1, "0123e4567890", "1b2", location=path)))
        assert rows.row(rows.fields(written[-1])) == written[-1]
    body = "".join(row.line for row in written)
    ends = list(accumulate(len(row.line) for row in written))
    for cut in range(len(body) + 1):
        read = list(rows.parse(io.StringIO(rows.header() + body[:cut], newline="\n")))
        # A row that lacks only its line break is whole.
        assert [rows.row(fields) for fields, _ in read] == written[: sum(end - 1 <= cut for end in ends)]
        assert all(is_intact(fields, line) for fields, line in read)
