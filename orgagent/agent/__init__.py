"""Loading skills, running them, and acting on events."""
