"""Random edits to random workspaces, with real Emacs as the judge of what they mean."""
