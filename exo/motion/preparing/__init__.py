"""The steps that retarget a motion to a body."""
