"""Plain text: digests, token counts, and words."""
