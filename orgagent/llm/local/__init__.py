"""Run a GGUF model on this machine, in a child process, with no server and no key."""
