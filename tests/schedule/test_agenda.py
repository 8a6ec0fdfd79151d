"""The agenda's entries, against those of real Emacs."""

import json
import os
import random
import re
from collections import Counter
from datetime import date, datetime, timedelta

import pytest

from orgagent.agent.session import Session
from orgagent.commands.shared.base import Selecting, select
from orgagent.commands.today import describe, plan_days
from orgagent.plan.agenda import agenda_entries
from orgagent.workspace.config import Config
from orgagent.workspace.workspace import Workspace
from tests.support import CASES, CORPUS, EMACSEN, ROOT, emacs, lisp, needs_corpus

BASE = date(2027, 1, 31)
PIECES = range(10 if os.environ.get("ORGAGENT_SOAK") else 1)
WORKSPACES = 30 if os.environ.get("ORGAGENT_SOAK") else 6  # in a piece
# We follow Org 9.7. Org 9.5 also shows planning lines that are out of place, among other things.
needs_org_9_7 = pytest.mark.skipif(len(EMACSEN) < 2, reason="this needs Emacs 30")

EXPRESSIONS = (
    "(diary-float t 4 3)",
    "(diary-float t 0 -1)",
    "(diary-float '(1 3) 1 1 28)",
    "(diary-anniversary 2 1 1990)",
    "(diary-anniversary 2 29 2000)",
    "(diary-cyclic 3 1 20 2027)",
    "(diary-block 1 25 2027 2 8 2027)",
    "(diary-date t '(1 15 31) t)",
    "(org-anniversary 1985 1 31)",
    "(org-cyclic 5 2027 1 1)",
    "(org-class 2027 1 1 2027 3 31 2 6)",
    "(and (org-block 2027 1 1 2027 2 20) (memq (calendar-day-of-week date) '(1 3 5)))",
)
SURROUNDINGS = (
    *["{}"] * 8,
    "We meet on {} at the hall.",
    "- an item {}",
    "| a cell {} |",
    "# {}",
    ": {}",
    "={}=",
    "[[https://example.org][{}]]",
    "#+begin_src sh\n{}\n#+end_src",
    "#+begin_example\n{}\n#+end_example",
    "#+begin_quote\n{}\n#+end_quote",
    ":LOGBOOK:\n{}\n:END:",
    "Some text.\nSCHEDULED: {}",
)


class Generator:
    """Writes files in which every kind of timestamp occurs in every kind of place."""

    def __init__(self, seed):
        self.chance = random.Random(seed)

    def maybe(self, share, *choices):
        return self.chance.choice(choices) if self.chance.random() < share else ""

    def day(self, reach=20):
        return BASE + timedelta(self.chance.randint(-reach, reach))

    def stamp(self):
        if self.chance.random() < 0.08:
            return f"<%%{self.chance.choice(EXPRESSIONS)}>"
        day = self.day(self.chance.choice([3, 20, 400]))
        time = self.maybe(0.4, " 09:30", " 7:05", " 14:00-15:30", " 23:00-01:00")
        repeater = self.maybe(0.35, " +1d", " .+2d", " ++1w", " +1m", " +2m", " +1y", " +0d")
        if time and not repeater:
            repeater = self.maybe(0.1, " +5h", " +30h")
        lead = self.maybe(0.3, " -0d", " -2d", " --3d", " -1w", " -1m", " -30h")
        return f"<{day:%Y-%m-%d}{self.maybe(0.9, f' {day:%a}')}{time}{repeater}{lead}>"

    def range(self):
        first = self.day(10)
        last = first + timedelta(self.chance.randint(0, 9))
        start = self.maybe(0.3, " 10:00")
        return f"<{first:%Y-%m-%d %a}{start}>--<{last:%Y-%m-%d %a}{self.maybe(0.3, ' 16:00')}>"

    def entry(self, number, level):
        keyword = self.maybe(0.8, "TODO ", "TODO ", "DONE ", "WAITING ", "NEXT ")
        title = f"{self.maybe(0.03, 'COMMENT ')}Entry {number}"
        title += self.maybe(0.1, " at 2pm", " 10:15-11:00", f" {self.stamp()}")
        lines = [f"{'*' * level} {keyword}{title}{self.maybe(0.04, ' :ARCHIVE:')}"]
        if self.chance.random() < 0.1:
            lines.append(f"SCHEDULED: <{self.day(5):%Y-%m-%d %a} .+2d/4d>")
            return [*lines, ":PROPERTIES:", ":STYLE: habit", ":END:"]
        planning = [
            self.maybe(0.4, f"SCHEDULED: {self.stamp()}"),
            self.maybe(0.4, f"DEADLINE: {self.stamp()}"),
        ]
        self.chance.shuffle(planning)
        lines.append(" ".join(planning).strip())
        lines.append(self.maybe(0.05, f":PROPERTIES:\n:AT: {self.stamp()}\n:END:"))
        lines.append(self.maybe(0.1, "Notes."))
        for stamp in (self.maybe(0.4, self.stamp()), self.maybe(0.15, self.range())):
            if stamp:
                lines.append(self.chance.choice(SURROUNDINGS).format(stamp))
        lines.append(self.maybe(0.08, f"%%{self.chance.choice(EXPRESSIONS)} Diary line"))
        inline = f"{'*' * 15} TODO Inline\nDEADLINE: {self.stamp()}\n{'*' * 15} END"
        lines.append(self.maybe(0.03, inline))
        return list(filter(None, lines))

    def text(self):
        lines = ["#+TODO: TODO NEXT WAITING | DONE", self.maybe(0.3, self.stamp())]
        level = 0
        for number in range(40):
            level = self.chance.randint(1, min(level + 1, 3))
            lines += self.entry(number, level)
        return "\n".join(lines) + "\n"


def session_on(today):
    config = Config(keywords_flag=("TODO | DONE",))
    return Session(config, Workspace(config), today)


def ask_emacs(home, questions):
    (home / "in.json").write_text(json.dumps([list(map(str, each)) for each in questions]))
    call = f"(day-agenda-run {lisp(home / 'in.json')} {lisp(home / 'out.json')})"
    emacs("-l", ROOT / "tests/emacs/day-agenda.el", "--eval", call, timeout=900)
    return json.loads((home / "out.json").read_text())


def our_entries(file, day, today):
    """The line, source and start of each entry, with the start as Org writes it: 930 for 9:30."""
    for entry in agenda_entries(file, day, today):
        start = None
        if entry.time and not entry.last_day:
            hours, minutes = divmod(entry.time.start // timedelta(minutes=1), 60)
            start = 100 * hours + minutes
        yield entry.inner.line if entry.inner else entry.task.line, entry.source, start


def compare(home, questions):
    """Check each (path, day, today) against Emacs, and return how many entries it showed."""
    session = session_on(None)
    count = 0
    differences = {}
    for (path, day, today), theirs in zip(questions, ask_emacs(home, questions), strict=True):
        if theirs == "failed":
            assert path in CORPUS  # Org stops at a malformed timestamp or Effort
            continue
        selection = select(session, Selecting(paths=(str(path),)))
        (file,) = selection.forest.files.values()
        ours = list(our_entries(file, day, today))
        where = f"{path} on {day}, seen from {today}"
        places = Counter((line, source) for line, source, _ in theirs)
        our_places = Counter((line, source) for line, source, _ in ours)
        wrong_times = {entry for entry in ours if entry[2] is not None} - set(map(tuple, theirs))
        for line, *rest in [*(places - our_places), *(our_places - places), *wrong_times]:
            org = [entry for entry in theirs if entry[0] == line]
            differences[path, line] = f"{where}: {rest}, Org {org}\n{file.at_line(line).text[:400]}"
        if day == today:
            start = datetime(day.year, day.month, day.day)
            items = describe(plan_days(session, selection, start=start)).days[0].items
            listed = {item.line for item in items if item.kind != "suggested"}
            assert listed == {line for line, _ in our_places}, where
        count += len(theirs)
    assert not differences, "\n".join(differences.values())
    return count


def questions_about(path, days):
    for today in days:
        yield path, today, today
        yield path, today + timedelta(1 + today.toordinal() % 6), today


@needs_org_9_7
@pytest.mark.parametrize("piece", PIECES)
def test_generated_files_have_the_entries_of_orgs_agenda(home, write, piece, record_property):
    questions = []
    for seed in range(piece * WORKSPACES, (piece + 1) * WORKSPACES):
        generator = Generator(seed)
        path = write(generator.text(), f"{seed}.org")
        questions += questions_about(path, [generator.day(reach) for reach in (2, 10, 35, 400)])
    count = compare(home, questions)
    assert count > 10 * len(questions) / 2
    record_property("entries", count)


def test_the_daily_cases_have_the_entries_of_orgs_agenda(home):
    days = [date(2027, 1, day) for day in (4, 7, 21)]
    questions = []
    for path in sorted((CASES / "daily").rglob("*.org")):
        questions += questions_about(path, days)
    assert compare(home, questions) > 80


@needs_corpus
@needs_org_9_7
def test_the_corpus_has_the_entries_of_orgs_agenda(home, record_property):
    chance = random.Random(0)
    questions = []
    for path in CORPUS:
        stated = sorted(set(re.findall(rb"<(20\d\d-[01]\d-[012]\d)", path.read_bytes())))
        sample = chance.sample(stated, min(len(stated), 6))
        days = [date.fromisoformat(text.decode()) for text in sample]
        questions += questions_about(path, days + [day - timedelta(3) for day in days[:2]])
    record_property("entries", compare(home, questions))
    record_property("days", len(questions))
