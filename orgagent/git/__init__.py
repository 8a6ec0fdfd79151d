"""When tasks were added, changed, put off, closed and deleted, as the commits of git show it.

`history.GitHistory` is the way in. It has `repository` list the `versions` of a file, and feeds
each to a `replay`. That splits the text into `entries`, has `matching` recognise the changed ones,
and notes the dates in the file's `ledger`, which is cached. No text of an old version leaves this
package or reaches the cache, so none that is private can.
"""
