"""The compiled physics, and the plain arrays that it takes.

A kernel is a function that Numba compiles. These work on a block of 16 bodies at a time, so read `lanes` first: it
explains blocks, lanes and rows. A body is one of the batch's walkers. What MuJoCo calls a body is a segment here.

One physics step runs through three parts:

1. The muscles turn wanted joint moments into real ones. `muscles` measures and contracts them, `recruitment` chooses
   their excitations, and `energy` prices them. Their arrays are in `anatomy` and `layout`.
2. `coupling` puts those moments on the skeleton, with those of the device and of passive tissue.
3. `skeleton` advances the skeleton, by `dynamics`, `mass_matrix`, `ground` and `contacts`. Its arrays are in `tree`
   and `links`. `reactions` finds what passes through the legs' joints.

The compiler may fuse a multiplication with an addition, and which it fuses depends on the order of the statements.
So even a harmless reordering can change the last bit of a result, and with it the course of a training.
"""
