"""The HTML reports: of one run, of several runs side by side, of a study, of a search and of repeated experiments.

Each report fills a `page.Page` with sections of figures and tables, and then writes it as one self-contained file.
"""
