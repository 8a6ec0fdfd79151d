"""Choose an operation at random, for a workspace as it now stands."""

from random import Random

from tests.meaning.facts import Meaning, is_container
from tests.meaning.generator import TAGS
from tests.meaning.operations import archives, in_place, renaming, structure
from tests.meaning.operations.base import DATES, Operation

PROPERTIES = {
    "OWNER": "Eve",
    "Effort": "0:30",
    "CATEGORY": "misc",
    "ORDERED": "t",
    "NOTE": "two words",
    "PRIORITY": "A",
    "TODO": "DONE",
    "SCHEDULED": "<2027-02-01 Mon>",
    "TAGS": ":work:",
}
STEP_DETAILS = (
    {},
    {"tags": ["home"], "effort": "1:00"},
    {
        "deadline": "2027-02-02",
        "notes": "* Not a headline\n\n#+TODO: A | B\n\n[fn:1] <2027-01-04 Mon>",
    },
)
SUMMARIES = (
    ["All went well.", "- one thing"],
    ["* Not a headline <2027-01-04 Mon> [[nowhere]] #+end_comment"],
    [],
)
SORT_KEYS = ("status", "priority", "deadline", "scheduled", "effort", "title")


def choose(random: Random, meaning: Meaning, serial: int) -> Operation | None:
    """`serial` is a number that no entry has. With no entries left there is no operation."""
    live = [key for key in meaning.entries if meaning.get(key, "file").endswith(".org")]
    entries = [key for key in live if not is_container(key)]
    if not entries:
        return None
    pick = random.choice
    places = entries + [name for name in meaning.files if name.endswith(".org")]
    task, other, place = pick(entries), pick(entries), pick(places)
    open_task = pick([key for key in entries if meaning.get(key, "state") == "todo"] or entries)
    parent = pick([key for key in places if meaning.children(key)])
    children = meaning.children(parent)
    position = pick([None, None, 0])
    note = pick(["", "", "it went well"])
    key = pick(list(PROPERTIES))
    keyword = pick(meaning.get(meaning.get(task, "file"), "keywords"))
    tag = pick(meaning.get(task, "tags") or TAGS)
    choices = [
        in_place.SetState(
            task, pick(["open", "active", "waiting", "failed", "done", "cancelled"]), note
        ),
        in_place.SetState(open_task, "done", note),
        in_place.SetState(open_task, "done", note, by_report=True),
        in_place.SetState(open_task, pick(["failed", "waiting"]), note, by_report=True),
        in_place.AddNote(task, "worth noting"),
        in_place.SetProperty(task, key, PROPERTIES[key]),
        in_place.SetProperty(task, pick(["OWNER", "CATEGORY", "Effort"]), None),
        in_place.SetTags(task, [pick([each for each in TAGS if each != tag])], pick([[], [tag]])),
        in_place.SetDate(task, pick(DATES), pick(["2027-01-05", "2027-02-01", None])),
        in_place.SetDate(open_task, pick(DATES), pick(["2027-01-05", "2027-02-01", None])),
        in_place.Shift(pick([open_task, None]), pick([1, 2, -3]), pick("dwmy")),
        in_place.AddDependency(task, other),
        in_place.SetSummary(task, pick(SUMMARIES)),
        in_place.Recount(pick([task, None])),
        pick([in_place.RenewId(task), in_place.Repair(task), in_place.Repair(None)]),
        renaming.Rename("tag", tag, f"tag{serial}"),
        renaming.Rename("keyword", keyword, f"STEP{serial}"),
        structure.AddTasks(place, f"e{serial}x", position, pick(STEP_DETAILS)),
        structure.Reorder(parent, random.sample(children, len(children))),
        structure.Sort(pick(SORT_KEYS)),
        structure.Move(task, place, position),
        structure.Move(other, pick(places), None),
        structure.Refile(tag, pick([place, pick(places), "new.org"])),
        structure.Split(),
        structure.Regroup(parent, pick(["tag", "status", "OWNER"])),
        archives.Archive(task),
        archives.ArchiveFinished(["tidy", "--archive", pick(["0", "0", "7d"])]),
        archives.ArchiveFinished(["compress", "--archive", "--again"]),
    ]
    twins = [key for key in entries if key.endswith("b") and structure.twin_of(key) in entries]
    if twins:
        twin = pick(twins)
        choices += [structure.Merge(twin, structure.twin_of(twin)), structure.Merge(None, None)]
    hosts = [
        key for key in places if "orgagent archived" in " ".join(meaning.get(key, "summaries", []))
    ]
    if hosts:
        choices += [
            archives.Restore(None),
            archives.Restore(pick(hosts)),
            archives.Restore(pick(hosts), by_edit=True),
        ] * 2
    else:
        choices.append(archives.ArchiveAndRestore())
    return pick(choices)
