"""The daemon: watches files and Emacs buffers, and serves commands over EPC."""
