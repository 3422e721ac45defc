"""The figures of the reports, with one module for each kind. `panels` holds the look and the layout that they share."""
