"""Reorganising in bulk."""
