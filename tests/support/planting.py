"""Folders of plans that hold a secret behind each of the routes that make text private."""

import random
import re
from pathlib import Path
from typing import NamedTuple

from tests.support.working import KEYWORDS, task

SECRET = re.compile(r"zq\w+", re.IGNORECASE)


class Route(NamedTuple):
    """How one subtree is made private. `{0}` stands for its secret."""

    tags: str = ""  # at the end of its headline
    lines: str = ""  # at the top of its file
    parent: str = ""  # a headline above it
    setup: str = ""  # in the setup file of its file
    own_file: bool = False
    archived: dict[str, str] | None = None  # the properties with which it stands in the archive


ROUTES = {
    "tag": Route(":private:"),
    "case": Route(":work:PriVate:"),
    "crypt": Route(":crypt:"),
    "inherited": Route(parent="* {0} above :private:"),
    "arabic": Route(":private:شخصيًا:"),
    "burmese": Route(":ကိုယ်ရေး:private:"),
    "misread": Route(":private:ëè÷íîå:"),
    "spaced": Route(":private: :home:"),
    "inline": Route(parent="* {0} above\n*************** TODO {0} :private:\n*************** END"),
    "group": Route(":health:", "#+TAGS: [ private : health ]\n"),
    "nested": Route(":Teeth:", "#+TAGS: { PRIVATE : body(b) }\n#+TAGS: [ body : teeth ]\n"),
    "regexp": Route(":dr_who:", "#+TAGS: [ crypt : {^dr_.+} ]\n"),
    "filetags": Route(lines="#+FILETAGS: :home:Private:\n#+TITLE: {0}\n", own_file=True),
    "filegroup": Route(lines="#+TAGS: [ private : diary ]\n#+FILETAGS: diary\n", own_file=True),
    "setuptags": Route(setup="#+FILETAGS: :private:\n", own_file=True),
    "setupgroup": Route(":money:", setup="#+TAGS: [ private : money ]\n", own_file=True),
    "itags": Route(archived={"ARCHIVE_ITAGS": "home private"}),
    "itagsgroup": Route(lines="#+TAGS: [ private : law ]\n", archived={"ARCHIVE_ITAGS": "law"}),
    "archivedgroup": Route(":debt:", "#+TAGS: [ private : debt ]\n", archived={}),
    "olpath": Route(parent="* {0} above :private:", archived={"ARCHIVE_OLPATH": "{0} above/Gone"}),
    "archivedfile": Route(lines="#+FILETAGS: :private:\n", own_file=True, archived={}),
    "unrecorded": Route(
        lines="#+FILETAGS: :private:\n",
        own_file=True,
        archived={"ARCHIVE_FILE": "", "ARCHIVE_TIME": ""},
    ),
    "encrypted": Route(archived={"ARCHIVE_FILE": "diary.org.gpg"}),
}


def plant(folder: Path, seed: int) -> dict[str, str]:
    """Write plan.org and the files around it. Returns each route's secret."""
    chance = random.Random(seed)
    secrets = {name: f"zq{name}" for name in ROUTES}
    heads = {"plan.org": KEYWORDS}
    bodies = {"plan.org": _public_plan(list(secrets.values()), chance)}
    for name in chance.sample(list(ROUTES), len(ROUTES)):
        route, secret = ROUTES[name], secrets[name]
        file = f"{name}.org" if route.own_file else "plan.org"
        heads[file] = heads.get(file, KEYWORDS) + route.lines.replace("{0}", secret)
        if route.setup:
            (folder / f"{name}.setup").write_text(route.setup)
            heads[file] += f"#+SETUPFILE: {name}.setup\n"
        if route.parent:
            bodies[file] += route.parent.format(secret) + "\n"
        if route.archived is None:
            level = 2 if route.parent else 1
            text = _private_subtree(secret, route.tags, level, {}, chance)
        else:
            context = {"ARCHIVE_TIME": "2026-12-01 Tue 10:00", "ARCHIVE_FILE": str(folder / file)}
            context |= {key: value.format(secret) for key, value in route.archived.items()}
            text = _private_subtree(secret, route.tags, 1, context, chance)
            file += "_archive"
        if file == "plan.org" and not route.parent:
            text = re.sub(r"^\*", "***", text, flags=re.MULTILINE)
            group = chance.choice(["<finished>", "<open>"])
            bodies[file] = bodies[file].replace(group, text + group)
        else:
            bodies[file] = bodies.get(file, "") + text
    for file in heads | bodies:
        text = heads.get(file, "") + re.sub("<finished>|<open>", "", bodies.get(file, ""))
        (folder / file).write_text(text, newline=chance.choice(["\n", "\r\n"]))
    return secrets


def identifier(secret: str) -> str:
    """Public tasks name it, so it is no secret."""
    return secret.removeprefix("zq")


def _private_subtree(secret, tags, level, context, chance):
    stars = "*" * level
    states = ["DONE", "DONE", "DONE", "CANCELLED"] if context else ["DONE", "TODO", "FAILED"]
    state = chance.choice(states)
    blockers = ["", "ids(last)", f"ids({secret}missing)"]
    top = task(
        f"{stars} {state} Arrange visit {secret} {tags}".rstrip(),
        f"Outcome: {secret} it was.\nWe decided on {secret}. See https://{secret}.example/\n",
        ID=identifier(secret),
        CUSTOM_ID=f"c-{identifier(secret)}",
        DONE_WHEN=f"{secret} is over",
        BLOCKER=chance.choice(blockers) if state == "TODO" else "",
        **context,
    )
    steps = task(f"{stars}* DONE Call {secret}", f"Result: {secret}.\n", ID=f"{secret}step")
    return top + steps + f"{stars}* DONE Pay {secret}\n"


def _public_plan(secrets, chance):
    def link(secret):
        title = f"Arrange visit {secret}"
        name = identifier(secret)
        forms = [f"[[id:{name}][{secret}]]", f"[[*{title}]]", f"[[file:plan.org::*{title}][see]]"]
        return chance.choice(forms)

    def links():
        return " ".join(map(link, chance.sample(secrets, 6)))

    text = "* TODO Year :plan:project:\n** DONE Spring\n"
    text += "*** DONE Sow\nOutcome: beans came up.\n<finished>"
    text += task("** FAILED Summer", f"The shop was shut. Compare {links()}.\n")
    text += f"- Note taken on [2026-12-02 Wed 10:00] \\\\\n  Failed: like {links()}\n" * 2
    text += "*** TODO Weed\n<open>"
    text += "** TODO Errands\n"
    for number, secret in enumerate(secrets):
        state = chance.choice(["TODO", "WAITING"])
        blocker = f"ids({identifier(secret)})"
        body = f"It follows {link(secret)}.\n"
        text += task(f"*** {state} Errand {number:02}", body, BLOCKER=blocker)
    text += task("** TODO Arrange visit", f"Ask first. {links()}\n")
    return text + task(f"** TODO Last thing {link(secrets[0])}", ID="last")
