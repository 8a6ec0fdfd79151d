"""Work out where a capture belongs, what it duplicates, and which day its text names."""
