"""Controllers with a walker in the loop: finding the one that was named, and tuning it."""
