"""Plans in which one fragment, repeated, fills each place that a pattern reads."""

FRAGMENTS = [
    *' \ta1:[]<*-.("/{=,',
    *(
        "a ",
        "a:",
        "1 ",
        "1.",
        "a. ",
        "- ",
        "[[",
        "[[a]",
        "[[a][",
        "[1",
        "[/]",
        "<1-1-1",
        "[2027-01-01 ",
        "<2027-01-01 Fri>",
    ),
    *(
        "<%%(",
        "DEADLINE: <%%(",
        "CLOCK: ",
        "src_",
        "http://",
        "file:/",
        "id:",
        "#+",
        "ids(",
        "[[[a]]",
        "{{",
        "@",
        "é",
    ),
]
COMMANDS = [
    *(
        "tree",
        "next",
        "horizons",
        "context --task Last",
        "why --task Last",
        "audit",
        "compress",
        "prune",
        "forecast",
    ),
    *(
        "compress --archive",
        "tidy --repair --merge --cookies --sort priority --shift 1d",
        "replan",
        "diagnose",
    ),
]
_PROPERTIES = (
    "ID",
    "Effort",
    "BLOCKER",
    "DEPENDS",
    "TRIGGER",
    "COOKIE_DATA",
    "CATEGORY",
    "COST",
    "BUDGET",
    "DONE_WHEN",
)


def plan_with(fragment, length):
    long = fragment * (length // len(fragment)) + "x"
    settings = "".join(
        f"#+{name}: {long}\n" for name in ("TITLE", "FILETAGS", "STARTUP", "PROPERTY", "PRIORITIES")
    )
    properties = "".join(f":{name}: {long}\n" for name in _PROPERTIES)
    notes = ("Rescheduled ", 'State "DONE" ', "CLOSING NOTE [2027-01-01 Fri 10:00] \\\\\n  ")
    log = "".join(f"- {note}{long}\n" for note in notes) + f"CLOCK: [2027-01-01 Fri 10:00]{long}\n"
    body = (
        f"{long}\n\nWe decided {long}\n- [ ] {long}\n"
        f"[[{long}]] <2027-01-01 {long}\n#+begin_{long}\n"
    )
    entry = f"DEADLINE: {long}\n:PROPERTIES:\n{properties}:END:\n:LOGBOOK:\n{log}:END:\n{body}"
    return (
        f"{long}\n{settings}#+TODO: TODO FAILED {long.strip('*')} | DONE\n"
        f"* DONE Finished [/]\n** DONE A {long}\n{entry}"
        f"* TODO Open [/]\n** FAILED B {long}\n{body}** TODO Last\n{entry}"
    )
