"""Run many trainings and evaluations to answer one question.

A study is a TOML file of cases and targets. A case is one set of settings to walk, and a target is a figure of a case
with the range that it should lie in. Comparisons of devices, repeated experiments on people, the calibration, the
patients' limps, the noise between trainings and the baselines are all such files, and they take one path:

`file` reads it, `design` turns its cases into `jobs`, `running` does those that its `folder` lacks, and `checks` sets
its `measures` against its `targets`. `tuning` and `optimising` are searches, which choose their own cases.
"""
