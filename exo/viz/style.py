"""The colour and the label of each condition, which are the same in every figure, page and video.

This module imports no plotting library, so that it is quick to load.
"""

COLOURS = {"healthy": "#009E73", "unassisted": "#D55E00", "zero_torque": "#CC79A7", "assisted": "#0072B2"}
"""Each condition's colour, from Okabe and Ito's palette, which stays distinct under common colour blindness."""
LABELS = {"healthy": "Healthy", "unassisted": "Unassisted", "zero_torque": "Motors off", "assisted": "Assisted"}
"""The name that a reader sees for each condition."""
STAGE_COLOURS = COLOURS | {"normal_gait": "#56B4E9", "own_gait": "#E69F00"}
"""The colour of each stage of training, from the same palette."""
STAGE_LABELS = LABELS | {"normal_gait": "Normal gait", "own_gait": "Own gait"}
"""The name that a reader sees for each stage of training."""
REFERENCE_COLOUR = "#222222"
"""The colour of what the walker is compared with: the motion that it should follow, or a person's measured gait."""
