"""`python -m benchmarks [NAME...]` prints the rows of docs/benchmarks.md."""

import sys
import tempfile
from pathlib import Path

from benchmarks import commands, emacs
from benchmarks.measure import isolate

BENCHMARKS = {run.__name__: run for run in (commands.cold, commands.milestone, emacs.warm, emacs.keystroke)}

for name in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory() as folder:
        isolate(Path(folder))
        BENCHMARKS[name](Path(folder))
