"""Each command through each way in: the command line, a running daemon, EPC and MCP."""

import asyncio
import os
import statistics
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from mcp import Client, StdioServerParameters

from benchmarks.measure import ORGAGENT, daemon, typical
from benchmarks.mixed import AT_PROBE, REQUESTS, as_typed, with_probe, write_mixed_plans
from orgagent.daemon.client import connect
from orgagent.workspace.user_dirs import daemon_address

# The commands that a running daemon answers for the command line. It makes no other quicker.
RELAYED = ("next", "why", "horizons", "context")
# These are timed on the largest plans too, since people and agents ask them all day.
QUESTIONS = (*RELAYED, "today", "tree", "audit")
TOOLS = {
    "next": ("next_task", {}),
    "today": ("today", {}),
    "why": ("why", AT_PROBE),
    "context": ("context", AT_PROBE),
    "audit": ("audit", {}),
}


def median_seconds(work: Callable[[], object]) -> float:
    """The median of three runs, or one that takes over a second."""
    times: list[float] = []
    while len(times) < 3 and sum(times[:1]) < 1:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def by_shell(plans: Path, names: Iterable[str]) -> dict[str, float]:
    return {name: typical([ORGAGENT, *as_typed(name), plans]).seconds for name in names}


def by_epc(plans: Path, names: Iterable[str]) -> dict[str, float]:
    peer = connect(daemon_address())
    times = {}
    for name in names:
        request = REQUESTS[name] | {"paths": [str(plans)]}
        message = {"name": name, "request": request, "text": True}
        times[name] = median_seconds(partial(peer.ask, "command", message, 600))
    peer.close()
    return times


async def by_mcp(plans: Path) -> dict[str, float]:
    times = {}
    server = StdioServerParameters(command=ORGAGENT, args=["mcp", str(plans)], env=dict(os.environ))
    async with Client(server) as client:
        for name, (tool, arguments) in TOOLS.items():
            runs = []
            for _ in range(3):
                start = time.perf_counter()
                assert not (await client.call_tool(tool, arguments)).is_error
                runs.append(time.perf_counter() - start)
            times[name] = statistics.median(runs)
    return times


def ways(folder: Path) -> None:
    """Milliseconds at 10,000 headlines, and for the questions at 100,000. `mixed` has cold runs."""
    columns: dict[str, list[dict[str, float]]] = {"CLI, daemon running": [], "EPC": [], "MCP": []}
    for count, names in ((10_000, REQUESTS), (100_000, QUESTIONS)):
        plans = with_probe(write_mixed_plans(folder / str(count), count))
        with daemon(plans):
            time.sleep(2 + count / 20_000)  # its first look at the horizons
            columns["CLI, daemon running"].append(by_shell(plans, RELAYED))
            columns["EPC"].append(by_epc(plans, names))
        columns["MCP"].append(asyncio.run(by_mcp(plans)))
    print(f"| Command | {' | '.join(columns)} |")
    for name in REQUESTS:
        cells = [_cell(name, sizes) for sizes in columns.values()]
        print(f"| `{name}` | {' | '.join(cells)} |")


def _cell(name: str, sizes: list[dict[str, float]]) -> str:
    return " / ".join(f"{1000 * times[name]:,.0f}" for times in sizes if name in times)


BENCHMARKS = (ways,)
