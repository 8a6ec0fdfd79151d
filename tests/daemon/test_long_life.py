"""A daemon that runs for months stays small and idle, follows its config and survives errors."""

import os
import plistlib
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from orgagent.daemon.client import connect
from orgagent.errors import OrgagentError
from orgagent.workspace import user_dirs
from tests.change.test_crashes import half_made, still_clock  # noqa: F401
from tests.daemon.test_daemon import DONE, PLAN, settle, summarised
from tests.support import ORGAGENT, ROOT, replace, wait_for
from tests.support.faults import SOAK

pytestmark = pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="it reads /proc")


def footprint(daemon):
    """Kilobytes of memory, threads and descriptors, at their lowest within a second."""
    folder, samples = Path(f"/proc/{daemon.process.pid}"), []
    for _ in range(10):
        time.sleep(0.1)
        memory = int((folder / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") // 1024
        samples.append((memory, *(len(list((folder / name).iterdir())) for name in ("task", "fd"))))
    return tuple(map(min, zip(*samples, strict=True)))


def test_memory_threads_and_descriptors_stay_flat(cli, watch, write, home, record_property):
    rounds, bulk = (
        200 if SOAK else 20,
        "".join(f"* TODO Task {number}\nwith some notes\n" for number in range(100)),
    )
    plans, milestone = [write(bulk, f"{number}.org") for number in range(50)], write(PLAN)
    daemon = watch(home)
    # The first check for drift loads NumPy, which brings a thread and some megabytes, once.
    peer = connect(user_dirs.daemon_address())
    peer.ask("command", {"name": "drift"}, 60)
    peer.close()

    def rereads():
        return cli.json("status", milestone)["daemon"]["counts"]["rereads"][""]

    for number in range(rounds):
        before = rereads()
        for plan in plans:
            plan.write_text(f"* TODO Save {number}\n{bulk}")
        wait_for(lambda: rereads() >= before + len(plans), 60)  # noqa: B023
        if number % 5 == 0:
            milestone.write_text(PLAN if number % 10 else DONE)
            daemon.expect(
                *(('"Move house" reopened',) if number % 10 else ("reached",)), number // 10 + 1
            )
        if number == rounds // 4 + 1:
            early = footprint(daemon)
    # On a busy machine, the thread that looks at the clock may take over a second.
    wait_for(lambda: footprint(daemon)[1] <= early[1], 60)
    late = footprint(daemon)
    record_property("saves", rounds * len(plans))
    record_property("kB, threads and descriptors", f"{early} after a quarter, {late} at the end")
    assert late[2] <= early[2] and late[0] < 1.25 * early[0]


def test_it_is_idle_when_nothing_happens(watch, write, home):
    daemon = watch(write(PLAN).parent)
    settle(daemon, write)

    def wakings():
        tasks = Path(f"/proc/{daemon.process.pid}/task").glob("*/schedstat")
        return sum(int(task.read_text().split()[2]) for task in tasks)

    def is_asleep():
        before = wakings()
        time.sleep(2)
        return wakings() == before

    wait_for(is_asleep)


def test_a_changed_config_is_taken_up_and_a_bad_one_is_not(watch, write, home, config):
    first, second = write(PLAN, "a/plan.org"), write(PLAN, "b/plan.org")
    config(f'paths = ["{first.parent}"]\nautonomy = "propose"')
    daemon = watch()
    config(f'paths = ["{home}"]')
    daemon.expect("the config has changed; watching 2 files, 8 tasks; no model; autonomy safe")
    config('autonomie = "propose"')
    daemon.expect("keeping the former settings")
    daemon.expect("did you mean `autonomy`?")
    second.write_text(DONE)
    summarised(second)


def test_it_outlives_its_journal(cli, watch, write, home):
    first, second = write(PLAN, "a.org"), write(PLAN, "b.org")
    daemon, journal = watch(home), user_dirs.state_folder() / "journal.sqlite"
    journal.write_bytes(b"rubbish" * 1000)
    first.write_text(PLAN + "more\n")
    daemon.expect("move the journal away")
    journal.unlink()
    second.write_text(DONE)
    summarised(second)
    assert wait_for(lambda: cli.json("log")["entries"])


def test_it_recovers_from_a_kill_when_it_starts(cli, watch, write, home):
    half_made(cli, write, home)
    watch(home).expect("rolled back an interrupted compress")
    assert [path.name for path in home.iterdir()] == ["a.org"]


def test_a_hung_model_stops_nothing_else(cli, watch, write, home, server, config):
    config("model_concurrency = 4")
    server.script, server.delay = [{"summary": "We did pack and drive."}], 600
    finished = write(PLAN, "earlier.org")
    earlier = watch(home)
    finished.write_text(DONE)
    earlier.expect("reached")
    earlier.stop()
    plans = [write(PLAN, f"{number}.org") for number in range(5)]
    daemon = watch(home, *server.flags())
    for plan in plans:
        plan.write_text(DONE.replace("Move house", f"Move house {plan.stem}"))
    wait_for(lambda: len(server.requests) >= 4)
    replace(finished, "DONE Move", "TODO Move")
    daemon.expect("reopened")
    assert cli.json("compress", plans[0], "--apply")["applied"]
    assert daemon.stop() == 0


def test_a_summary_does_not_wait_for_the_audit(watch, write, home, server):
    server.script, server.delay = [{}], 600
    plan = write("""
        * TODO Trip
        ** DONE Pack
        :PROPERTIES:
        :Effort: 0:30
        :END:
        CLOCK: [2027-01-01 Fri 10:00]--[2027-01-01 Fri 12:00] =>  2:00
        * WAITING Visa
        The consulate has not answered.
    """)
    watch(home, *server.flags())
    replace(plan, "TODO Trip", "DONE Trip")
    wait_for(lambda: server.requests)
    assert "2:00 clocked, 0:30 estimated" in plan.read_text()


@pytest.mark.parametrize("body", ["1 / 0", "raise SystemExit", "__import__('time').sleep(600)"])
def test_a_failing_skill_stops_nothing_else(watch, write, home, tmp_path, monkeypatch, body):
    write("Name: faulty\nVersion: 1\n", "../site/faulty-1.dist-info/METADATA")
    write("[orgagent.skills]\nfaulty = faulty\n", "../site/faulty-1.dist-info/entry_points.txt")
    write("#+TRIGGER: milestone\n#+PRIORITY: 1000\n", "../site/faulty.org")
    skill = f"""
        def run(context):
            if context.scope[0].name == "bad.org":
                open({str(tmp_path / "ran")!r}, "w").close()
                {body}
            return []
    """
    write(skill, "../site/faulty.py")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    bad, good = write(PLAN, "bad.org"), write(PLAN, "good.org")
    daemon = watch(home)
    bad.write_text(DONE)
    wait_for((tmp_path / "ran").exists)
    good.write_text(DONE)
    summarised(good)
    if "sleep" not in body:
        daemon.expect("failed")
    assert daemon.stop() == 0


@pytest.mark.parametrize(
    "data",
    [
        b"zzzzzz",
        b"000004(((((",
        b"ffffff(call",
        b"000002\xff\xfe",
        b"000003nil",
        b"030d40" + b"(" * 200_000,
    ],
    ids=["no length", "unclosed", "cut short", "not UTF-8", "no message", "deep"],
)
def test_a_garbled_frame_ends_only_its_own_connection(cli, watch, write, home, data):
    daemon = watch(write(PLAN).parent)
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(user_dirs.daemon_address())
        client.sendall(data)
        client.shutdown(socket.SHUT_WR)
        client.settimeout(20)
        while client.recv(2**16):
            pass
    assert cli.json("status")["daemon"]["pid"] == daemon.process.pid


def test_a_frame_past_the_limit_is_refused_and_the_connection_goes_on(watch, write):
    watch(write(PLAN))
    peer = connect(user_dirs.daemon_address())
    with pytest.raises(OrgagentError, match="over the limit of 16 MB"):
        peer.ask("read", {"file": "x" * 2**24}, 20)
    assert peer.ask("buffers", {}, 20)["files"] == []


def test_a_reply_past_the_limit_of_a_frame_arrives_whole(watch, write):
    titles = [f"{number} " + 'é"\\漢' * 30_000 for number in range(100)]
    watch(write("".join(f"* TODO {title}\n" for title in titles)))
    reply = connect(user_dirs.daemon_address()).ask("command", {"name": "tree"}, 60)
    assert [row["title"] for row in reply["value"]["headlines"]] == titles


def test_the_service_files_are_valid_and_run_watch(tmp_path):
    job = plistlib.loads((ROOT / "services/orgagent.plist").read_bytes())
    assert job["ProgramArguments"][-1].endswith(" watch")
    unit = tmp_path / "orgagent.service"
    unit.write_text(
        (ROOT / "services/orgagent.service").read_text().replace("%h/.local/bin/orgagent", ORGAGENT)
    )
    assert f"\nExecStart={ORGAGENT} watch\n" in unit.read_text()
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    environment = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
    done = subprocess.run(
        ["systemd-analyze", "--user", "verify", unit],
        capture_output=True,
        env=environment,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, b"")
