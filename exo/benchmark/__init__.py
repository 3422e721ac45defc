"""Measure the speed and the memory of this installation on this machine, for `python -m exo.bench`.

- `main_job`: running the main job, and reading its rate and its walkers' quality.
- `throughput`: the rate of simulating alone, and where a stage's time goes.
- `peer`: the rates of MyoSuite with Stable-Baselines3.
- `learners`: what it costs to share one training among processes.
- `jobs`: the time and the memory of whole jobs.
- `interfaces`: the time of the other ways in, such as Gymnasium, a video or a motion's file.
- `motion_files`: writing the files that it reads.
- `installation`: running a command in a new process.
- `figure`: one line of the results.
"""
