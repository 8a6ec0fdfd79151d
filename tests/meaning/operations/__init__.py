"""The operations, each as orgagent is asked for it and with what it declares."""
