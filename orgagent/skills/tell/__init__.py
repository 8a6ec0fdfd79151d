"""Turning what the user says has happened, or wants, into proposals."""
