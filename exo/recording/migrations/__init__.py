"""Bring what earlier releases stored into the present formats, so that no other code needs to know of the old ones."""
