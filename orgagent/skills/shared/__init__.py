"""What several built-in skills have in common."""
