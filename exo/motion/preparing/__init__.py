"""The steps that retarget a motion, which is to fit it to one walker's body. Start at `retarget.py`."""
