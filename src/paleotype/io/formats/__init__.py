"""A reader for each family of formats. `decoding` chooses among them by a file's first bytes.

Each reader has `count_pages(file, ref)`, `read_facts(file, ref)` and `read(file, ref, long_side)`.
`file` is the open stream of `ref`, at any position. The caller closes it.
"""
