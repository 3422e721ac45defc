"""Everything that shows a result to a person: figures, HTML reports, terminal tables, video and the live page.

Some terms are used throughout:

- A *run* is the folder that the train or the evaluate command wrote.
- A *condition* is one way in which a run's walker is tested: `healthy`, `unassisted` (the patient with no device),
  `zero_torque` (the device is worn with its motors off) or `assisted`.
- A *recording* holds the episodes of one condition, with a row for each instant and a dictionary of metadata.
- The *summary* is a run's `summary.json`: each condition's figures, their differences, and the verdict.
- The *reference* is the motion that the walker is asked to follow.
- A muscle's `f0` is its maximum force as a share of its healthy maximum, so 1 is normal strength.
"""
