"""The words that head each rule's findings, most pressing first."""

HEADINGS = {
    "verdict": "Blocked or failed",
    "overdue": "Overdue",
    "dead-branch": "Dead branches",
    "stuck": "Stuck",
    "done-with-open": "Done, with open tasks",
    "left-open": "Finished, but left open",
    "duplicate-id": "Duplicate IDs",
    "ignored-drawer": "Ignored by Emacs",
    "bad-value": "Unreadable values",
    "wrong-cookie": "Wrong cookies",
    "hand-counted": "Cookies that Org would count otherwise",
    "stale-summary": "Stale summaries",
    "since-last-audit": "Since the last audit",
    "no-tasks": "No tasks",
    "similar-title": "Similar titles",
    "old": "Untouched for long",
    "summary-deleted": "Not summarised",
    "not-archived": "Not archived",
    "clock-table": "Clock tables",
}
