"""The tables of the README and the docs, from data/results/."""
