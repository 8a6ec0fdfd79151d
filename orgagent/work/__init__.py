"""Carrying a plan out: claims, workers, checks and outside agents."""
