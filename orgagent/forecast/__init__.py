"""Finish dates by Monte Carlo simulation, drift from them, and levelling."""
