"""Ask a language model a question, and check its reply against a schema. It knows no plans."""
