"""What publishes our own results, and times other checkouts. It is not in the wheel."""
