"""Model-based diagnosis: which tasks would explain the failures."""
