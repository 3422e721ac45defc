"""Studies: cases over seeds, from a small TOML file to a table, a figure and a page."""
