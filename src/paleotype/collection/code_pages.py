"""The text of a CSV file, which Excel saves in the code page of its user's language without saying which."""

import re
from dataclasses import dataclass

import chardet

UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le"]
WESTERN = "cp1252"
# For each code page, the share of chardet's confidence in it at which the Western one is still preferred.
# It is low where chardet often takes a lone Western accent for a letter of that page.
CODE_PAGES = {
    **dict.fromkeys((WESTERN, "cp1250", "cp1254", "mac-roman"), 0.8),
    "cp1257": 0.5,
    **dict.fromkeys(("cp874", "cp1251", "cp1253", "cp1255", "cp1256"), 0.25),
    **dict.fromkeys(("cp932", "cp949", "gb18030", "big5hkscs"), 0.25),
}
LEAST_CONFIDENCE, LEAD = 0.08, 2  # that any other needs, and how many times that of the next reading


@dataclass(frozen=True)
class Text:
    likeliest: str
    rival: str | None = None  # another reading, where the letters are too few to tell


def decode_table(content: bytes) -> Text | None:
    """None if it is not text."""

    def reading(encoding: str) -> str:
        return content.decode(encoding, errors="replace")

    found = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=UNICODE, no_match_encoding=None
    )
    if found["encoding"]:
        return Text(reading(found["encoding"]))
    # Paths, and a label said a thousand times, would drown the few letters that tell code pages apart.
    cells = [cell for cell in dict.fromkeys(re.split(rb"[,;\t\r\n]", content)) if not cell.isascii()]
    ranking = _ranking(b" ".join([*cells, b""])) if cells else {}
    if not ranking:
        return None
    if all(ranking.get(WESTERN, -1) >= CODE_PAGES[name] * ranking[name] for name in ranking):
        # Rows joined on from a table in UTF-8 would pass too, as "KÃ¶ln".
        joined = any(cell.decode(errors="ignore").encode() == cell for cell in cells)
        return Text(reading(WESTERN), reading("utf-8") if joined else None)
    (best, confidence), *others = sorted(ranking.items(), key=lambda guess: -guess[1])
    plain = confidence >= max([LEAST_CONFIDENCE, *(LEAD * other for _, other in others)])
    return Text(reading(best), None if plain else reading(WESTERN))


def _ranking(sample: bytes) -> dict[str, float]:
    """chardet's confidence by code page. Of those that read the sample alike, one stands for all."""
    names = {sample.decode(WESTERN, errors="replace"): WESTERN}
    ranking: dict[str, float] = {}
    for guess in chardet.detect_all(
        sample,
        ignore_threshold=True,
        compat_names=False,
        include_encodings=CODE_PAGES,
        no_match_encoding=None,
    ):
        if name := guess["encoding"]:
            ranking.setdefault(names.setdefault(sample.decode(name, "replace"), name), guess["confidence"])
    return ranking
