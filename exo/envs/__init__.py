"""The task, which `task.py` lists, and the batched environment that poses it."""
