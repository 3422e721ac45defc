"""Readers of motion files, and the rules for what files leave unsaid, such as units and signs. Start at `formats.py`.

Many functions here take two arguments in common. `hints` holds what the user said about the file with the `--motion.*`
flags. `notes` is a list to which they append sentences on what they decided, for the user to check. A sentence that
starts with `Warning:` could be wrong.
"""
