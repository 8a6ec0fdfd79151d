"""Small plans for `work`, and ways to see what it made of them."""

import subprocess

from tests.support import ORGAGENT

KEYWORDS = "#+TODO: TODO WAITING FAILED | DONE CANCELLED\n"
# Each task is done when a file with its title exists. `calls` has a line for each run of a worker.
MAKE = 'echo "$ORGAGENT_TITLE" >> calls; touch "$ORGAGENT_TITLE"'
MADE = 'test -e "$ORGAGENT_TITLE"'
# It waits until the test makes the file `go`.
HELD = 'echo $$ > "$ORGAGENT_TITLE.pid"; until test -e go; do sleep 0.02; done; ' + MAKE
BOUND = ("--worker", f"make={MAKE}", "--worker", f"held={HELD}", "--check", f"made={MADE}")


def task(heading, body="", **properties):
    lines = "".join(f":{name}: {value}\n" for name, value in properties.items() if value)
    return f"{heading}\n" + (f":PROPERTIES:\n{lines}:END:\n" if lines else "") + body


def step(heading, body="", **properties):
    return task(heading, body, **{"ACTION": "make", "VERIFY": "made"} | properties)


def states(cli, path="plan.org"):
    return {each["title"]: each["status"] for each in cli.json("tree", path)["headlines"]}


def calls(home):
    return (home / "calls").read_text().splitlines() if (home / "calls").exists() else []


def kinds(result, title):
    return [event["kind"] for event in result["events"] if event["title"] == title]


def start(*arguments):
    command = [ORGAGENT, "work", "plan.org", *BOUND, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def has_ended(number):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", number], capture_output=True, text=True
    ).stdout
    return state.strip()[:1] in ("", "Z")
