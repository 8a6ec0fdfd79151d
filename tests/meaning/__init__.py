"""Random edits to random workspaces, with real Emacs as the judge of what they mean.

`generator` makes a workspace from `bodies` and `settings`, and `choosing` picks one of the
`operations`. `trial` applies it through orgagent's command line. Emacs reports the facts before
and after (meaning-report.el), and after Org's own command for that edit (meaning-commands.el).
`comparison` holds them against what the operation declares, and `shrinking` cuts a failure down.
"""
