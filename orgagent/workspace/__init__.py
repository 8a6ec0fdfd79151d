"""Config, finding files, and reading and replacing their text."""
