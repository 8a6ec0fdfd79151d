"""The test cases on which `eval` scores a language model, and the code that marks its answers.

Each skill that is tested has an Org file of cases. In each file, the odd cases are for tuning. The
even ones are held out, and are what `eval` reports.
"""
