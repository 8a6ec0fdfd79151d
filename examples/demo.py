"""Start the real daemon on a copy of launch.org, complete a milestone, and show what happens."""

import difflib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ORGAGENT = str(Path(sys.executable).with_name("orgagent"))


def heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


def run(*arguments: str) -> None:
    heading("orgagent " + " ".join(arguments))
    subprocess.run([ORGAGENT, *arguments], stdin=subprocess.DEVNULL, check=True)


def demo(plan: Path) -> None:
    heading("orgagent watch .")
    with subprocess.Popen([ORGAGENT, "watch", "."], stdout=subprocess.PIPE, text=True) as daemon:
        assert daemon.stdout
        try:
            print(daemon.stdout.readline(), end="")
            heading('mark "Invite twenty testers" and "Private beta" done, and save')
            saved = (
                plan.read_text()
                .replace("NEXT Invite", "DONE Invite")
                .replace("TODO Private", "DONE Private")
            )
            plan.write_text(saved)
            for line in daemon.stdout:
                print(line, end="")
                if "orgagent undo" in line:
                    break
        finally:
            daemon.terminate()
    heading("what it wrote")
    print(
        "".join(
            difflib.unified_diff(
                saved.splitlines(True), plan.read_text().splitlines(True), "saved", "now", n=1
            )
        )
    )
    run("review")
    run("next", ".")


with tempfile.TemporaryDirectory() as folder:
    # Its own config and journal, so that the demo leaves yours alone.
    for name in ("CONFIG", "STATE", "CACHE"):
        os.environ[f"XDG_{name}_HOME"] = f"{folder}/.{name.lower()}"
    for name in [name for name in os.environ if name.startswith("ORGAGENT_")]:
        del os.environ[name]
    copy = Path(shutil.copy(Path(__file__).with_name("launch.org"), folder))
    os.chdir(folder)
    demo(copy)
