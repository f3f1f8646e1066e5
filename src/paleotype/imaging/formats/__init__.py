"""One module for each decoding library. `decoding` chooses among them by a file's first bytes.

Each has `count_pages(path)`, `read_facts(path, page)` and `read(path, page, long_side)`.
"""
