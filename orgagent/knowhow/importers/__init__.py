"""Other notations as Org methods and tasks, each with a receipt of what was lost."""
