"""Placing work in time."""
