"""Carrying a plan out: claims, workers, checks and repair. `work` and the agents share it."""
