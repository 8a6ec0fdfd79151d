"""Revising a branch after a failure or a change."""
