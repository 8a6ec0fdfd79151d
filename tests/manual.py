"""Run the manual's examples. `python -m tests.manual PAGE...` rewrites the output that they show.

A `sh` block holds commands, which must succeed. A `console` block also shows what each prints,
after a line that starts with `$ `. A page's commands run in order, beside a copy of `examples`.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import ORGAGENT, ROOT

BLOCK = re.compile(r"^```(?P<kind>sh|console)\n(?P<body>.*?)^```", re.MULTILINE | re.DOTALL)
PROMPT = "$ "


def with_real_output(page, folder):
    """The text of a page, with each command's output as it is now."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    return BLOCK.sub(lambda block: run_block(block, folder), page.read_text())


def run_block(block, folder):
    lines = block["body"].splitlines()
    if block["kind"] == "sh":
        for line in lines:
            if line.startswith("orgagent "):
                output_of(line, folder)
        return block[0]
    runs = []
    for line in lines:
        if line.startswith(PROMPT):
            runs.append(f"{line}\n{output_of(line.removeprefix(PROMPT), folder)}")
    return "```console\n" + "\n".join(runs) + "```"


def output_of(command, folder):
    path = f"{Path(ORGAGENT).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env={**os.environ, "PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}"
    return "".join(f"{line.rstrip()}\n" for line in done.stdout.rstrip().splitlines())


def refresh(page):
    with tempfile.TemporaryDirectory() as folder:
        for name in ("CONFIG", "STATE", "CACHE"):
            os.environ[f"XDG_{name}_HOME"] = f"{folder}/.{name.lower()}"
        os.environ["HOME"] = folder
        page.write_text(with_real_output(page, Path(folder)))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        refresh(Path(name))
