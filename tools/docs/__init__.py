"""Generate the tables of the README and the docs from the published results in data/results/.

`generate` is the command. Each file whose name ends in `_tables` has a `TABLES`, which holds the function that returns
each table's Markdown, by the name that a page calls it.
"""
