"""When a plan will finish. The modules that the audit and the gate use do without NumPy, which is slow to import."""
