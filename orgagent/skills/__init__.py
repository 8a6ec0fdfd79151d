"""The Python code of the built-in skills. The Org files that declare them are in `literate/`."""
