"""Draw the walker in 3D, on the CPU, so that pictures and videos need neither a display nor OpenGL.

Everything is drawn as tubes. Bones are scaled to the length of the leg, and a muscle's route is worked out from its
length, its moment arms and its name, so any body can be drawn, even one that was converted from an OpenSim model.

`rig` attaches tubes to the skeleton. `shapes` and `muscles` make the tubes. `picture` poses and projects them, and
`raster` turns them into pixels. `captions` and `video` put pictures together.
"""
