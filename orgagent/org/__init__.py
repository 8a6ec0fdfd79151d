"""Parse Org text into an outline, and write it back.

This package knows only Org's syntax. What headlines mean as tasks is left to `plan`.
"""
