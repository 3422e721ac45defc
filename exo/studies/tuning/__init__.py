"""Search for a training's settings with Ray Tune, as `python -m exo.tune` does.

A search trains several trials, each with its own values of the searched settings. A trial trains in rounds, and is
scored after each. Between rounds, a scheduler stops the weak trials, or has them copy strong ones.

- `space`: the settings that are searched, and their ranges.
- `search`: what a search was asked to do, and its folder.
- `trial`: the training of one round.
- `schedulers`: all that needs Ray Tune.
- `running`: a search from its start to its report and its best run.
"""
