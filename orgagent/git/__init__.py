"""Work out from git history when tasks were added, changed, postponed, closed and deleted.

`history.GitHistory` is the entry point. `versions` lists a file's committed versions, using
`repository` to run git. `replay` goes through them: `entries` splits each text into Org entries,
`matching` pairs the changed ones, and `ledger` caches the resulting dates. No text of an old
version leaves this package or reaches the cache, so private text cannot leak.
"""
