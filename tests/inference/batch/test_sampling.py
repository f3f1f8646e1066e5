from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from paleotype.inference.batch.sampling import ROUNDS, spread
from support.archives import classify_here, make_book, page_of_kind, read_rows
from support.servers import manifest, serving

SAMPLED = ("-o", "out.csv", "--books", "books.csv", "--per-book")


@given(st.integers(1, 2000), st.integers(4, 20), st.floats(0, 0.75))
def test_a_sample_is_spread_so_that_it_meets_any_quarter_of_the_book(pages, size, start):
    first, *later = (spread(pages, size, shares) for shares in ROUNDS)
    assert len(first) == min(size, pages)
    assert first <= later[0] <= later[1] <= set(range(1, pages + 1))
    assert any(start * pages <= place <= (start + 0.25) * pages + 1 for place in first)


def test_only_the_sample_is_fetched_and_it_finds_a_second_script(tree):
    make_book(Path("kinds"), ["roman", "greek"])
    with serving() as library:
        urls = []
        for name, greek in {"plain": (), "mixed": range(101, 176)}.items():
            files = {n: Path(f"kinds/{1 + (n in greek)}.png").read_bytes() for n in range(1, 301)}
            images = [library.add(f"/{name}/{n}.png", content) for n, content in files.items()]
            urls.append(library.add(f"/{name}.json", manifest(images)))
        classify_here(tree, *urls, *SAMPLED, 8)
        written = Path("books.csv").read_text()
        classify_here(tree, *urls, *SAMPLED, 8)
    fetched = sorted(library.url + path for path in library.asked(".png"))
    assert fetched == sorted(row["path"] for row in read_rows(Path("out.csv")))
    assert Path("books.csv").read_text() == written
    assert [
        (row["pages"], row["not_read"], row["safe_label"], row["second_label"], row["second_pages"])
        for row in read_rows(Path("books.csv"))
    ] == [("8", "292", "roman", "", ""), ("32", "268", "roman", "greek", "'104-169")]


def test_folders_and_files_of_many_pages_are_sampled_and_doubt_reads_more(tree):
    make_book(Path("scans/doubtful"), ["doubtful"] * 20)
    for name in ("a", "b"):
        page_of_kind("roman").save(
            f"scans/{name}.tif", save_all=True, append_images=[page_of_kind("roman")] * 19
        )
    classify_here(tree, "scans", *SAMPLED, 2)
    assert [row["pages"] for row in read_rows(Path("books.csv"))] == ["2", "2", "8"]
    assert [row["page"] for row in read_rows(Path("out.csv"))][:2] == ["6", "16"]
    assert "60 pages (12 from an earlier run)" in classify_here(tree, "scans", "-o", "out.csv").stderr
