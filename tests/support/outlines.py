"""Random outlines, and text that would mean something to Org."""

HOSTILE = [
    *(
        "plain",
        "words",
        "café",
        "\n* TODO headline",
        "\n** DONE another\n",
        "\n:END:\n",
        ":PROPERTIES:",
        "\n:DRAWER:\n",
    ),
    *(
        "\n#+end_comment\n",
        "#+TODO: A | B",
        "#+begin_src sh",
        "\nDEADLINE: <2027-05-05 Wed>",
        "<2027-01-01 Fri +1d>",
    ),
    *(
        "CLOCK: [2027-01-01 Fri 10:00]",
        "scheduled:",
        "\n- [ ] box",
        "[X]",
        "[1/2]",
        "[%]",
        "<<target>>",
        "<<<radio>>>",
    ),
    *(
        "Local Variables:",
        "-*- eval: (boom) -*-",
        "{{{macro(x)}}}",
        "<%%(boom)>",
        "\n%%(boom)",
        "[[elisp:(boom)][go]]",
    ),
    *(
        "[[shell:boom]]",
        "shell:boom",
        "<elisp:boom>",
        "src_sh{boom}",
        "call_boom()",
        "[fn:1]",
        "[fn::inline]",
        "\n| a | b |",
    ),
    *(
        "@@html:<b>@@",
        "[cite:@key]",
        "[[",
        "]]",
        "[",
        "]",
        "<",
        ">",
        "\r",
        "\x00",
        "\x1b[2J",
        "-----",
        "1.",
        "#",
        ":",
        "*",
        "+",
    ),
    *("[[https://example.org][fine]]", "[[file:/ssh:host:x]]", "\\begin{x}", "x" * 70),
]
_HEADERS = [
    "",
    "",
    "#+STARTUP: logdone logdrawer\n",
    "#+TITLE: Plan\n\n",
    "#+ARCHIVE: ::* Archive\n",
    "#+ARCHIVE: old.org::datetree/\n",
]
_TITLES = [
    "Paint",
    "Call the café",
    "Fix [[https://example.org][it]]",
    "Buy milk",
    "Review",
    "Ship =[1/2]=",
]
_BODIES = [
    "Some text.",
    "We decided to wait. See https://example.org/a.",
    "",
    "- [ ] one\n- [X] two [/]\n  - [X] inner\n  - [-] half",
    "1. [X] first\n\n\n2. [ ] second",
    "Progress [%]",
    "#+begin_src org\n,* not a headline [1/1]\n- [ ] no box\n#+end_src",
    "#+begin_quote\n- [X] quoted [/]\n#+end_quote",
    ":LOGBOOK:\nCLOCK: [2026-03-01 Sun 10:00]--[2026-03-01 Sun 11:30] =>  1:30\n:END:",
    ":LOGBOOK:\n" + "- Note taken on [2026-03-01 Sun 10:00] \\\\\n  Failed: again.\n" * 3 + ":END:",
]


def random_outline(chance, inactive=True):
    keywords = (
        "#+TODO: TODO NEXT WAITING(w@) FAILED | DONE(d!) CANCELLED\n"
        if chance.random() < 0.5
        else ""
    )
    states = ["", "TODO ", "TODO ", "DONE ", "DONE ", "DONE "] + (
        ["NEXT ", "WAITING ", "FAILED ", "CANCELLED "] if keywords else []
    )
    tags = ["", "", "", " :work:", "\t:oneof:", "      :cancelled:", " :blocked:", " :private:"] + [
        " :ARCHIVE:"
    ] * inactive
    properties = [
        ":ORDERED: t",
        ":Effort: 1:00",
        ":COOKIE_DATA: todo",
        ":COOKIE_DATA: checkbox recursive",
        ":COOKIE_DATA: recursive",
    ]
    lines, level = [keywords + chance.choice(_HEADERS)], 0
    for number in range(chance.randint(3, 25)):
        level = (
            chance.randint(1, level + (2 if chance.random() < 0.1 else 1))
            if chance.random() < 0.6
            else level + 1
        )
        title = chance.choice(_TITLES) + chance.choice(["", "", " [/]", " [0%]", " [1/3]"])
        state = chance.choice(states)
        priority = chance.choice(["", "", "[#A] "])
        lines.append(f"{'*' * level} {state}{priority}{title}{chance.choice(tags)}\n")
        body = [
            chance.choice(["SCHEDULED: <2027-01-04 Mon +1w>", "DEADLINE: <2026-12-01 Tue>"])
        ] * (chance.random() < 0.15)
        if chance.random() < 0.3:
            body += [
                ":PROPERTIES:",
                f":ID: id-{number}",
                chance.choice(properties + [":AGENT: off"] * inactive),
                ":END:",
            ]
        body += chance.sample(_BODIES, chance.choice([0, 0, 1, 2]))
        indent = chance.choice(["", "", " " * (level + 1)])
        lines += [
            f"{indent}{line}\n" if line else "\n" for piece in body for line in piece.split("\n")
        ]
    return "".join(lines)


def saved_somehow(chance, text):
    text = text.removesuffix("\n") if chance.random() < 0.3 else text
    return text.replace("\n", chance.choice(["\n", "\n", "\r\n"])).encode(
        chance.choice(["utf-8", "utf-8", "utf-8-sig", "latin-1"])
    )
