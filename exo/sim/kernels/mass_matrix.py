"""Solve equations in a skeleton's mass matrix M, for a block of bodies at a time.

M is factorised as LᵀL, where L is lower triangular (Featherstone 2008). Entry (i, j) of either is 0 unless link j is
link i or one of its ancestors, so each loop here only climbs the tree.

To **whiten** a force is to multiply it by L⁻ᵀ. In whitened coordinates the mass matrix is the identity, so a force and
the acceleration that it gives are the same numbers. To **unwhiten** those is to multiply them by L⁻¹, which gives the
true acceleration.

A matrix has the shape (link × link, lane), with entry (i, j) in row `i * link_count + j`. `lanes` explains rows.
"""

import numpy as np

from exo.compiled import inlined
from exo.sim.kernels.lanes import get, put, sqrt
from exo.sim.kernels.tree import Tree


@inlined
def factorise(tree: Tree, matrix: np.ndarray) -> None:
    """Replace the mass matrix by its factor L, but with the reciprocals of L's diagonal on the diagonal."""
    link_count = len(tree.parent)
    parent = tree.parent
    for link in range(link_count - 1, -1, -1):
        row_start = link * link_count
        reciprocal = 1 / sqrt(get(matrix, row_start + link))
        put(matrix, row_start + link, reciprocal)
        ancestor = parent[link]
        while ancestor >= 0:
            put(matrix, row_start + ancestor, get(matrix, row_start + ancestor) * reciprocal)
            ancestor = parent[ancestor]

        # Subtract this row's outer product from the rows of its ancestors.
        ancestor = parent[link]
        while ancestor >= 0:
            multiplier = get(matrix, row_start + ancestor)
            column = ancestor
            while column >= 0:
                cell = ancestor * link_count + column
                put(matrix, cell, get(matrix, cell) - multiplier * get(matrix, row_start + column))
                column = parent[column]
            ancestor = parent[ancestor]


@inlined
def whiten(tree: Tree, factor: np.ndarray, values: np.ndarray) -> None:
    """Multiply `values`, of shape (link, lane), by L⁻ᵀ in place. `factor` is as `factorise` leaves it."""
    link_count = len(tree.parent)
    for link in range(link_count - 1, -1, -1):
        value = get(values, link) * get(factor, link * link_count + link)
        ancestor = tree.parent[link]
        put(values, link, value)
        while ancestor >= 0:
            put(values, ancestor, get(values, ancestor) - get(factor, link * link_count + ancestor) * value)
            ancestor = tree.parent[ancestor]


@inlined
def unwhiten(tree: Tree, factor: np.ndarray, values: np.ndarray) -> None:
    """Multiply `values`, of shape (link, lane), by L⁻¹ in place. `factor` is as `factorise` leaves it."""
    link_count = len(tree.parent)
    for link in range(link_count):
        value = get(values, link)
        ancestor = tree.parent[link]
        while ancestor >= 0:
            value -= get(factor, link * link_count + ancestor) * get(values, ancestor)
            ancestor = tree.parent[ancestor]
        put(values, link, value * get(factor, link * link_count + link))
