"""The cases of `eval`, in an Org file for each skill, and how an answer to one is marked.

In each file, the odd cases are for tuning. The even ones are held out, and are what `eval` reports.
"""
