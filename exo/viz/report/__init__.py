"""The HTML pages: of a run, of several, of a study and of a search."""
