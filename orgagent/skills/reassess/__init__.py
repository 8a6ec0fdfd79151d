"""A model's review of a whole plan against its goal."""
