"""A reader for each family of formats. `decoding` chooses among them by a file's first bytes.

Each reader has `count_pages(path)`, `read_facts(path, page)` and `read(path, page, long_side)`.
"""
