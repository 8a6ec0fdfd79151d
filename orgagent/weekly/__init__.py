"""What a weekly review looks at: the work that was done, the loose ends, and the coming load."""
