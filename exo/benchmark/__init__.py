"""Measure the speed and the memory of this installation on this machine, for `python -m exo.bench`.

- `throughput`: the rates of simulating and of learning.
- `peer`: the same rates for MyoSuite with Stable-Baselines3.
- `learners`: what it costs to share one training among processes.
- `jobs`: the time and the memory of whole jobs.
- `training`: a timed training, with the quality of its walkers.
- `installation`: running a command in a new process.
- `figure`: one line of the results.
"""
