"""Org text to outline and back. Nothing here knows of plans."""
