"""The walker in 3D. Everything is a tube, drawn on the CPU, so that pictures need neither a display nor OpenGL.

Bones are scaled to the leg's length, and a muscle's route is worked out from its length, moment arms and name, so a
twin of an `.osim` is drawn too.
"""
