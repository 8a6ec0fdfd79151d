"""The Python half of each built-in skill. `literate/` holds the other half."""
