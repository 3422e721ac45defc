"""The compiled code, and the arrays that it takes."""
