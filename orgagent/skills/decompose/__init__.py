"""Breaking a goal down into steps."""
