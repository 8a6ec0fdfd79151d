"""Helpers for plain text: hashes, token counts, similarity, dates in words, and message wording."""
