"""Motions for a walker to imitate.

`reading/` turns a file into a `Motion`, which belongs to no body. `preparing/` fits a `Motion` to one body, which gives
the `Reference` that training follows. `prior.py` makes a `Reference` with no file at all.
"""
