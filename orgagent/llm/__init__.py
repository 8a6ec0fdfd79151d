"""Schema in, validated object out. Nothing here knows of plans."""
