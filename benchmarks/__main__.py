"""`python -m benchmarks [NAME...]` runs the functions in each module's BENCHMARKS."""

import compileall
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.measure import ROOT, isolate

modules = (
    import_module(f"benchmarks.{path.stem}")
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))
)
benchmarks = {run.__name__: run for module in modules for run in getattr(module, "BENCHMARKS", ())}

# As an installed package has it. A checkout under PYTHONDONTWRITEBYTECODE would be compiled at
# each start.
compileall.compile_dir(ROOT / "orgagent", quiet=1)

for name in sys.argv[1:] or benchmarks:
    with tempfile.TemporaryDirectory() as folder:
        isolate(Path(folder))
        benchmarks[name](Path(folder))
