"""The typed operations that a proposal is made of."""
