"""The only code that changes an Org file.

`operations` are the possible edits, `gate` checks them, `writer` writes them, and `journal` records
them so that they can be undone.
"""
