"""The daemon: watches files and Emacs buffers, acts on events, and serves commands over EPC.

A save goes from `watcher` (raw file events) to `watched_files` (which files count, and when one has
settled) to `tracker` (what happened in it, and the skills' reaction). `service` has the methods
that clients call, `wire` the protocol, and `daemon` ties them together. All state belongs to the
thread of `event_loop`.
"""
