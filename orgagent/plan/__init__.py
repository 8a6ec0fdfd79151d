"""Pure questions about plans. Nothing here does I/O or reads the clock."""
