"""Real Emacs, the real daemon, and the public data."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases"
EXAMPLE = ROOT / "examples" / "launch.org"
DATA = Path(os.environ["ORGAGENT_TEST_DATA"]) if os.environ.get("ORGAGENT_TEST_DATA") else None
CORPUS = sorted(DATA.glob("corpus/*.org*")) if DATA else []
ORGAGENT = str(Path(sys.executable).with_name("orgagent"))

needs_corpus = pytest.mark.skipif(
    not CORPUS, reason="ORGAGENT_TEST_DATA does not name the public data"
)

# Oldest first. `scripts/install-emacs` leaves Emacs 30 in .tools where it can.
EMACSEN = list(
    filter(
        None, [shutil.which("emacs"), shutil.which(ROOT / ".tools" / "emacs-30" / "bin" / "emacs")]
    )
)


# Lisp for the files that end Emacs's command line. Linux limits the length of a single argument,
# so a long list of them cannot stand in the form itself.
FILE_ARGUMENTS = "(prog1 command-line-args-left (setq command-line-args-left nil))"


def emacs(*arguments, program=None, timeout=120):
    assert EMACSEN, "these tests need Emacs; `make test` installs it"
    done = subprocess.run(
        [program or EMACSEN[-1], "-Q", "--batch", *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=timeout,
        errors="replace",
    )
    ours = "".join(
        line for line in done.stderr.splitlines(keepends=True) if "/elpa-src/" not in line
    )
    assert done.returncode == 0, ours[-6000:]
    return done


def lisp(value):
    return (
        "'(" + " ".join(map(lisp, value)) + ")"
        if isinstance(value, list)
        else json.dumps(str(value), ensure_ascii=False)
    )


def oracle(function, files, *arguments):
    """What a function of tests/emacs/oracle.el returns in each file."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "result.json"
        call = f"(lambda () (oracle-{function} {' '.join(map(lisp, arguments))}))"
        run = f"(apply #'oracle-run {call} {lisp(output)} {FILE_ARGUMENTS})"
        emacs("-l", ROOT / "tests/emacs/oracle.el", "--eval", run, *files)
        return json.loads(output.read_text())


def copy_corpus(folder):
    """Each file in a folder of its own, so that no plan finds another's archive."""
    copies = []
    for number, source in enumerate(CORPUS):
        (folder / str(number)).mkdir(parents=True)
        copies.append(Path(shutil.copyfile(source, folder / str(number) / source.name)))
    return copies


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def replace(path, old, new):
    text = path.read_bytes()
    assert old.encode() in text
    path.write_bytes(text.replace(old.encode(), new.encode()))


class Watch:
    """`orgagent watch` in a process of its own."""

    def __init__(self, log, *arguments):
        self.log = log
        with log.open("w") as out:
            self.process = subprocess.Popen(
                [ORGAGENT, "watch", *map(str, arguments)], stdout=out, stderr=out
            )
        self.expect("watching")

    @property
    def output(self):
        return self.log.read_text()

    def expect(self, text, count=1, seconds=20):
        try:
            wait_for(lambda: self.output.count(text) >= count, seconds)
        except AssertionError:
            pytest.fail(f"never saw {text!r} in:\n{self.output}")

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(20)
