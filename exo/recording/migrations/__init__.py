"""What earlier releases stored, as this one reads it. Nothing else knows of an old format."""
