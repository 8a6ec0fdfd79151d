"""How known work is done: methods, guards, cases and rules."""
