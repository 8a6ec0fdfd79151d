"""The audit: what is blocked, overdue or untidy in a plan."""
