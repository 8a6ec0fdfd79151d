"""Cancelling the branches that are no longer needed."""
