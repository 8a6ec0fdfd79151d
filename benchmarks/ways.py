"""Each command through each way in. `watch`, `work` and `import` have benchmarks of their own."""

import asyncio
import json
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from mcp import Client, StdioServerParameters

from benchmarks.measure import ORGAGENT, Timing, daemon, once, side_by_side
from benchmarks.plans import write_plans
from orgagent.daemon.client import connect
from orgagent.errors import OrgagentError
from orgagent.workspace.user_dirs import daemon_address

SIZES = {100: 1, 10_000: 20, 100_000: 200}
PROBE = "* TODO Probe\n:PROPERTIES:\n:ID: probe\n:END:\n- Look\n- Listen\n"
AT_PROBE = {"task": "probe"}
REQUESTS: dict[str, dict[str, object]] = {
    **{name: {} for name in ("next", "horizons", "tree", "audit", "compress", "restore", "prune")},
    **{
        name: {}
        for name in (
            "forecast",
            "drift",
            "diagnose",
            "review",
            "log",
            "status",
            "skills",
            "methods",
        )
    },
    **dict.fromkeys(("why", "context", "decompose", "learn"), AT_PROBE),
    "report": AT_PROBE | {"note": "Seen"},
    "replan": {},
    "tidy": {"sort": "priority"},
    "reorganize": {"by": "status"},
    "edit": {"operations": json.dumps({"op": "add-note", "text": "Seen"} | AT_PROBE)},
}
TOOLS = {
    "next": ("next_task", {}),
    "why": ("why", AT_PROBE),
    "context": ("context", AT_PROBE),
    "audit": ("audit", {}),
}


def typical(work: Callable[[], object]) -> float:
    """The median of three runs, or one that takes over a second."""
    times: list[float] = []
    while len(times) < 3 and sum(times[:1]) < 1:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def by_shell(plans: Path) -> dict[str, Timing]:
    def timing(name: str) -> Timing:
        command = [
            ORGAGENT,
            name,
            plans,
            *(f"--{key}={value}" for key, value in REQUESTS[name].items()),
        ]
        first = once(command)
        return first if first.seconds > 1 else side_by_side(command)[0]

    return {name: timing(name) for name in REQUESTS}


def seconds(timings: dict[str, Timing]) -> dict[str, float]:
    return {name: timing.seconds for name, timing in timings.items()}


def by_epc(plans: Path) -> dict[str, float]:
    peer, times = connect(daemon_address()), {}
    for name, request in REQUESTS.items():
        message = {"name": name, "request": request | {"paths": [str(plans)]}, "text": True}
        try:
            times[name] = typical(lambda message=message: peer.ask("command", message, 600))
        except OrgagentError as error:
            if "limit" not in str(error):  # of a frame, which leaves its cell empty
                raise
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
    """Milliseconds at 100, 10,000 and 100,000 headlines.

    For cold runs, also the growth of time and memory from 10,000 to 100,000.
    """
    cold: list[dict[str, Timing]] = []
    columns: dict[str, list[dict[str, float]]] = {
        "CLI, cold": [],
        "CLI, daemon running": [],
        "EPC": [],
        "MCP": [],
    }
    for count, files in SIZES.items():
        plans = write_plans(folder / str(count), count, files)
        (plans / "probe.org").write_text(PROBE)
        cold.append(by_shell(plans))
        columns["CLI, cold"].append(seconds(cold[-1]))
        with daemon(plans):
            time.sleep(2 + count / 10_000)  # its first look at the horizons
            columns["CLI, daemon running"].append(seconds(by_shell(plans)))
            columns["EPC"].append(by_epc(plans))
        columns["MCP"].append(asyncio.run(by_mcp(plans)))
    print(f"| Command | {' | '.join(columns)} | Growth |")
    for name in REQUESTS:
        cells = (
            " / ".join(f"{1000 * t[name]:,.0f}" for t in sizes if name in t)
            for sizes in columns.values()
        )
        growth = (
            f"{large / small:.1f}"
            for small, large in zip(cold[-2][name], cold[-1][name], strict=True)
        )
        print(f"| `{name}` | {' | '.join(cells)} | {', '.join(growth)} |")


BENCHMARKS = (ways,)
