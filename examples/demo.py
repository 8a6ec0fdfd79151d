"""Start the real daemon on a copy of launch.org, complete a milestone, and show what happens.

It then audits a copy of the example notes, and plans a day from them.
An argument names a model, as `--model` would.
"""

import difflib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from orgagent.workspace.user_dirs import cache_folder, private_folder

ORGAGENT = str(Path(sys.executable).with_name("orgagent"))
NOTES_DAY = "2027-01-04"  # the day for which the example notes were written


def heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


def run(*arguments: str) -> None:
    """Show a command, and then what it prints."""
    heading("orgagent " + " ".join(arguments))
    subprocess.run([ORGAGENT, *arguments], stdin=subprocess.DEVNULL, check=True)


def finish_milestone(plan: Path) -> str:
    """Edit the plan as its owner would, and return the text that was saved."""
    heading('mark "Invite twenty testers" and "Private beta" done, and save')
    text = plan.read_text()
    text = text.replace("NEXT Invite", "DONE Invite")
    text = text.replace("TODO Private", "DONE Private")
    plan.write_text(text)
    return text


def show_diff(saved: str, now: str) -> None:
    heading("what it wrote")
    before = saved.splitlines(keepends=True)
    after = now.splitlines(keepends=True)
    print("".join(difflib.unified_diff(before, after, fromfile="saved", tofile="now", n=1)))


def demo(plan: Path, model_flags: list[str]) -> None:
    """Finish a milestone while the daemon watches, then look at what it did and proposed."""
    watch = ["watch", ".", *model_flags]
    heading("orgagent " + " ".join(watch))
    with subprocess.Popen([ORGAGENT, *watch], stdout=subprocess.PIPE, text=True) as daemon:
        assert daemon.stdout
        try:
            print(daemon.stdout.readline(), end="")  # its first line says that it is watching
            saved = finish_milestone(plan)
            for line in daemon.stdout:
                print(line, end="", flush=True)
                if "orgagent undo" in line:  # the report of a change ends with how to undo it
                    break
        finally:
            daemon.terminate()
    show_diff(saved, plan.read_text())
    run("review")
    run("next", ".")


def isolate(folder: str, with_model: bool) -> None:
    """Give the demo its own config and journal, so that it leaves yours alone."""
    models = cache_folder() / "models"
    for name in ("CONFIG", "STATE", "CACHE"):
        os.environ[f"XDG_{name}_HOME"] = f"{folder}/.{name.lower()}"
    for name in list(os.environ):
        if name.startswith("ORGAGENT_"):
            del os.environ[name]
    if with_model:  # a model that it downloads is kept for you
        private_folder(models)
        (private_folder(cache_folder()) / "models").symlink_to(models)


def model_flags_for(name: str) -> list[str]:
    """The flags that name a model. A file's path must hold in the demo's own folder too."""
    if name.startswith("local/") and Path(name.removeprefix("local/")).is_file():
        name = f"local/{Path(name.removeprefix('local/')).resolve()}"
    return ["--model", name] if name else []


with tempfile.TemporaryDirectory() as folder:
    flags = model_flags_for("".join(sys.argv[1:2]))
    isolate(folder, with_model=bool(flags))
    copy = Path(shutil.copy(Path(__file__).with_name("launch.org"), folder))
    os.chdir(folder)
    demo(copy, flags)
    shutil.copytree(Path(__file__).with_name("notes"), "notes")
    run("audit", "notes", "--today", NOTES_DAY)
    run("today", "notes", "--today", NOTES_DAY)
