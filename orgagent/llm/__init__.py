"""Ask a language model a question, and check its reply against a schema.

This package knows nothing about Org plans.
"""
