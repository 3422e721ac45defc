"""The reference motions of stairs and of a chair, which are tied to where the treads and the seat are.

`stairs` and `chair` each plan where the feet and the hips go. `legs` finds the angles that put them there, and
`moments` the joint moments that those take. `courses` makes a task's reference of them, and `recorded` fits a
recording to the same ground instead.
"""
