"""Tune a written controller's parameters with a trained walker in the loop.

- `optimise`: the search that `python -m exo.optimise` runs.
- `cma_es`: the algorithm that it uses.
- `teacher_fit`: a first guess at a controller's parameters, for that search to start from.
"""
