"""Summaries, archiving and restoring."""

import pytest

from orgagent.org.notes import note_lines, read_notes
from orgagent.testing import run_skill
from tests.support import ROOT, oracle, replace

GROUP = "* DONE Move house\n** DONE Pack\nOutcome: twelve boxes.\n** DONE Drive\n"
CASES = ROOT / "tests" / "cases" / "reading"


def summaries(text):
    """Map each host's title to the items of the summary that is proposed for it."""
    proposals = run_skill("compress", text).proposals
    return {proposal.title: list(proposal.operations[0].text) for proposal in proposals}


def flat(path):
    return " ".join(path.read_text().split())


def test_a_summary_holds_what_a_reader_needs(cli, launch):
    replace(launch, "NEXT Invite", "DONE Invite")
    replace(launch, "TODO Private beta", "DONE Private beta")
    cli("compress", launch, "--task", "Private beta", "--apply")
    summary = flat(launch).partition("#+begin_comment")[2].partition("#+end_comment")[0]
    for fact in (
        "7 done, 1 cancelled",
        "2026-11-06 to 2026-12-18",
        "13:10 clocked, 10:00 estimated",
        "photos are resized on upload",
        "one small virtual server",
        "Cancelled: Map of nearby plants (Testers did not want their street shown)",
    ):
        assert fact in summary


def test_changes_are_only_shown_until_applied(cli, write):
    plan = write(GROUP)
    assert "Pack: twelve boxes." in cli("compress", plan).out
    assert "+- Pack: twelve boxes." in cli("compress", plan, "--diff").out
    cli("compress", plan, "--check", code=1)
    assert plan.read_text() == GROUP
    cli("compress", plan, "--apply")
    cli("compress", plan, "--check", code=0)


def test_an_open_group_gets_a_roll_up(cli, write):
    plan = write(GROUP.replace("DONE Move", "TODO Move") + "** TODO Unpack\n")
    cli("compress", plan, "--apply")
    assert "Pack: twelve boxes." in flat(plan) and flat(plan).count("Unpack") == 1


def test_a_summary_follows_its_children(cli, write):
    plan = write(GROUP)
    cli("compress", plan, "--apply")
    plan.write_text(plan.read_text() + "** DONE Unpack\n")
    assert "stale-summary" in [finding["rule"] for finding in cli.json("audit", plan)["findings"]]
    cli("compress", plan, "--apply")
    assert "Summary: 3 done." in flat(plan) and flat(plan).count("#+begin_comment") == 1


def test_an_edited_summary_is_the_users(cli, write):
    plan = write(GROUP)
    cli("compress", plan, "--apply")
    replace(plan, "Pack: twelve boxes.", "It went well.")
    plan.write_text(plan.read_text() + "** DONE Unpack\n")
    assert cli.json("compress", plan, "--again")["proposals"] == []


def test_a_deleted_summary_comes_back_only_when_asked(cli, write):
    plan = write(GROUP)
    cli("compress", plan, "--apply")
    plan.write_text(GROUP)
    assert cli.json("compress", plan)["proposals"] == []
    assert cli.json("compress", plan, "--task", "Move house")["proposals"]


def test_private_and_noexport_text_stays_in_its_subtree(cli, write):
    plan = write(
        GROUP + "** DONE See the doctor :private:\nOutcome: measles\n** DONE Draft :noexport:\n"
    )
    cli("compress", plan, "--apply")
    cli("audit", plan, "--apply")
    assert [flat(plan).count(word) for word in ("doctor", "measles", "Draft")] == [1, 1, 1]
    assert "4 done (2 private)" in flat(plan)


def test_our_notes_stay_out_of_exports(cli, launch):
    (before,) = oracle("export", [launch])
    cli("compress", launch, "--apply")
    assert "Summary:" in launch.read_text()
    assert oracle("export", [launch]) == [before]


def test_archive_and_restore_give_the_same_bytes(cli, write, home):
    text = (
        "* TODO Move house\n** DONE Pack\nboxes\n** TODO Unpack\n"
        "** DONE Drive\n:PROPERTIES:\n:ID:       a\n:END:\n"
    )
    plan = write(text)
    cli("compress", plan, "--archive", "--apply")
    archive = (home / "plan.org_archive").read_text()
    assert "** DONE" not in plan.read_text() and "Pack" in plan.read_text()
    assert "* DONE Pack\n" in archive and ":ARCHIVE_OLPATH: Move house" in archive
    replace(plan, "Move house", "Move home")
    cli("restore", plan, "--apply")
    assert plan.read_text() == text.replace("house", "home")


def test_archiving_follows_the_inherited_property(cli, write, home):
    plan = write(
        "#+ARCHIVE: no.org::\n* Top\n:PROPERTIES:\n:ARCHIVE: old.org::* Past\n:END:\n** DONE a\n"
        "** TODO b\n"
    )
    cli("compress", plan, "--archive", "--apply")
    assert "* Past\n** DONE a\n" in (home / "old.org").read_text()
    assert [task["title"] for task in cli.json("next", home)["tasks"]] == ["b"]
    assert cli.json("compress", home, "--archive")["proposals"] == []


def test_archiving_leaves_what_a_clock_table_counts(cli, write):
    clock = "CLOCK: [2027-01-01 Fri 10:00]--[2027-01-01 Fri 11:30] =>  1:30\n"
    plan = write(f"#+BEGIN: clocktable :scope file\n#+END:\n{GROUP}{clock}")
    assert "would lose its time" in cli("compress", plan, "--archive").out


def test_repeating_tasks_stay_and_links_follow(cli, write):
    plan = write(GROUP + "SCHEDULED: <2027-01-04 Mon +1w>\n* Notes\nSee [[*Pack]].\n")
    result = cli.json("compress", plan, "--archive", "--apply")
    assert [finding["message"] for finding in result["findings"]] == ["stays: it repeats"]
    assert "See [[file:plan.org_archive::*Pack]]." in plan.read_text()
    cli("restore", plan, "--apply")
    assert "See [[*Pack]]." in plan.read_text()


@pytest.mark.parametrize("note", ["Done: [2026-08-21 Fri]", "Result: the parts are:\n- a\n- b"])
def test_a_bare_date_or_a_lead_in_is_no_outcome(cli, write, note):
    plan = write(f"* DONE Trip\n** DONE Pack\n{note}\n** DONE Drive\n")
    assert cli.json("compress", plan)["proposals"] == []


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("titles-twice", {}),
        (
            "close-reason",
            {
                "Sync": [
                    "Summary: 1 done, 1 abandoned.",
                    "- Not done: Move to the new queue (Won't do: the queue was removed).",
                    "- Add a health check: Done in commit 77ab.",
                ]
            },
        ),
        (
            "problem-as-outcome",
            {
                "Shop": [
                    "Summary: 2 done, 1 abandoned, with others still open.",
                    "- Not done: Add retries (we will NOT add a retry helper; "
                    "the gateway retries by itself).",
                    '- Export invoices: done, except "Also export as XML?" '
                    "(Decided not to, since nobody reads it).",
                    "- Fix the double charge: This was fixed by Dana in commit 4f2a.",
                ]
            },
        ),
    ],
)
def test_a_summary_says_what_came_of_the_work(case, expected):
    assert summaries((CASES / f"{case}.org").read_text()) == expected


@pytest.mark.parametrize(
    "body",
    [
        "The login page hangs on slow networks.",
        "Summary: users cannot log in on slow networks.",
        "Rationale: we need this before the spring audit.",
        "*** Decision: cookies over tokens",
        "Decision: we will (a) keep the cookie for new users. Others get a token.",
        "- CLOSING NOTE [2027-01-01 Fri 10:00] \\\\\n  The password form is implemented.",
        "Done: added the =session= module to =Cargo.toml= and the workspace.",
        "Outcome: option 2, with a concrete shape.",
        "Done: works, but the form needs many fixes.",
        "Outcome: twice as fast.\n** WIP Register",
        "Finding: the form leaves the password in the address bar.",
        "Done: [2026-08-24 Mon] Example: the page hangs on slow networks.",
        "Solution: the client should retry with a longer delay.",
        "Expected: the start page.\n\nResult: an empty white window.",
        "Deleted files stay in the search index.",
        "Fixed width is wrong for narrow screens.",
        "- [X] Check the proxy\n  Result: nothing unusual there.",
        "- [ ] Check the proxy\n- [ ] Check the cache",
        "- Note taken on [2027-01-01 Fri 10:00] \\\\\n  Asked the vendor about licences.",
        "Done: in commit 4f2a.",
        "Use the session store.\n\nOut of scope: single sign-on.",
        "- CLOSING NOTE [2027-01-01 Fri 10:00] \\\\\n  Easy enough, worked pretty well.",
        "We chose cookies. Scrapped that, they leak.",
        "Outcome: twice as fast.\n\nCorrection: the test was wrong.",
        "*** Notes\nThe proxy may be to blame for the long waits.",
        "- [X] Speed\n  - Cancelled: a second cache. Too much work.\n  - [X] Smaller pictures",
        "CLOCK: [2027-01-01 Fri 10:00]--[2027-01-01 Fri 11:00] =>  1:00",
    ],
)
def test_what_is_no_outcome_earns_no_summary(body):
    assert summaries(f"* DONE Release\n** DONE Login\n{body}\n** DONE Logout\n") == {}


@pytest.mark.parametrize(
    ("body", "item"),
    [
        ("It hangs.\n\nTurned out to be the proxy.", "Login: Turned out to be the proxy."),
        ("It hangs.\n\nWe replaced the old proxy.", "Login: We replaced the old proxy."),
        ("Unpicked 3 hacks. Removed the flag.", "Login: Unpicked 3 hacks. Removed the flag."),
        ("Rationale: we need it.\n\n*Result:* twice as fast.", "Login: twice as fast."),
        ("*Resolution: not a leak.* It was the cache.", "Login: not a leak. It was the cache."),
        ("We chose cookies over tokens.", "Login: We chose cookies over tokens."),
        ("It hangs.\n*** Outcome\nOne proxy less.", "Login: One proxy less."),
        ("Cost $40 in the end, for a month.", "Login: Cost $40 in the end, for a month."),
        ("Root cause: an expired proxy key.", "Login: Root cause: an expired proxy key."),
        ("Outcome: (one proxy less)", "Login: one proxy less."),
        ("It hangs.\n*** Close Reason\nOne proxy less.", "Login: One proxy less."),
        ("It hangs.\n*** Notes\nReplaced the old proxy.", "Login: Replaced the old proxy."),
        ("*** Decision\n[2027-01-04] Use cookies here.", "Decided (Login): Use cookies here."),
        ("Decision: cookies over tokens", "Decided (Login): cookies over tokens."),
    ],
)
def test_outcomes_are_read_where_people_put_them(body, item):
    made = summaries(f"* DONE Release\n** DONE Login\n{body}\n** DONE Logout\n")
    assert made["Release"][1:] == [f"- {item}"]


def noted(title, closed, note):
    stamp = f"CLOSED: [{closed}]\n" if closed else ""
    return f"** DONE {title}\n{stamp}- Note taken on [2027-01-11 Mon 08:45] \\\\\n  {note}\n"


def test_a_note_from_the_day_of_closing_is_the_outcome_unless_it_echoes_the_title():
    tasks = [
        noted("Check the sensors", "2027-01-11 Mon 08:44", "One drifts, so we sent it back."),
        noted("Rerun the fit", "", "R2 went from 0.61 to 0.78."),
        noted("Redo figure 3", "2027-01-11 Mon 08:45", "orgagent: Done: Redo figure 3 is done"),
        noted("Get the data", "2027-01-14 Thu 10:00", "The archive has not answered yet."),
    ]
    assert summaries("* DONE Paper\n" + "".join(tasks))["Paper"][1:] == [
        "- Rerun the fit: R2 went from 0.61 to 0.78.",
        "- Check the sensors: One drifts, so we sent it back.",
    ]


@pytest.mark.parametrize(
    "first", ["Result: a large effect, of 85%.", "We decided on a large trial."]
)
def test_an_early_note_yields_to_the_one_from_the_day_of_closing(first):
    task = noted("Analyse it", "2027-01-11 Mon 09:00", "Switched to medians, which show 2% only.")
    task += f"- Note taken on [2027-01-04 Mon 10:00] \\\\\n  {first}\n"
    items = summaries(f"* DONE Pilot\n{task}** DONE Recruit\n")["Pilot"][1:]
    assert items == ["- Analyse it: Switched to medians, which show 2% only."]


def test_the_note_that_closed_the_milestone_leads_but_earns_no_summary():
    top = noted("Move house", "2027-01-11 Mon 08:45", "It went well, and cost 600 less.")[1:]
    assert summaries(f"{top}** DONE Pack\n") == {}
    assert summaries(f"{top}** DONE Pack\nOutcome: twelve boxes.\n")["Move house"][1:] == [
        "- Overall: It went well, and cost 600 less.",
        "- Pack: twelve boxes.",
    ]


@pytest.mark.parametrize("body", ["The piano is very heavy.", "Reason: see the comment below."])
def test_a_problem_or_a_pointer_is_not_given_as_the_reason_for_cancelling(body):
    made = summaries(GROUP + f"** DONE Hire a crane :cancelled:\n{body}\n")
    assert made["Move house"][-1] == "- Cancelled: Hire a crane."


@pytest.mark.parametrize("reason", ["Obsolete.", "Superseded by:\n- the ramp\n- the lift"])
def test_a_reason_of_one_word_earns_no_summary(reason):
    crane = f"** DONE Hire a crane :cancelled:\n{reason}\n"
    assert summaries(f"* DONE Move house\n** DONE Pack\n{crane}") == {}
    word = reason.split()[0].rstrip(".")
    assert summaries(GROUP + crane)["Move house"][-1] == f"- Cancelled: Hire a crane ({word})."


def test_a_roll_up_of_the_lesser_part_of_the_finished_work_is_not_written():
    single = "** DONE Pack\nOutcome: twelve boxes.\n** DONE Drive\n** TODO Unpack\n"
    steps = "".join(f"*** DONE Room {number}\n" for number in range(3))
    assert "Move house" in summaries(f"* TODO Move house\n{single}")
    assert summaries(f"* TODO Move house\n{single}** DONE Clean\n{steps}") == {}


def test_time_against_estimate_is_worth_a_summary():
    timed = (
        ":PROPERTIES:\n:Effort: 0:30\n:END:\n"
        "CLOCK: [2027-01-01 Fri 10:00]--[2027-01-01 Fri 12:00] =>  2:00\n"
    )
    made = summaries(f"* DONE Trip\n** DONE Pack\n{timed}")
    assert made == {"Trip": ["Summary: 1 done; on 2027-01-01; 2:00 clocked, 0:30 estimated."]}


def test_the_summary_at_the_top_takes_over_those_below(cli, write):
    plan = write("* TODO Emigrate\n" + GROUP.replace("* ", "** ") + "** TODO Register\n")
    cli("compress", plan, "--apply")
    assert "Move house #+begin_comment" in flat(plan)
    plan.write_text(plan.read_text().replace("TODO", "DONE"))
    cli("compress", plan, "--apply")
    assert "Emigrate #+begin_comment" in flat(plan) and flat(plan).count("#+begin") == 1
    cli("compress", plan, "--check", code=0)


@pytest.mark.parametrize("flags", [(), ("--archive",)])
@pytest.mark.parametrize("indent", ["", " " * 12])
def test_a_summary_has_ten_lines_at_most_and_starts_with_what_matters(cli, write, flags, indent):
    result = "Outcome: the shelves and the wardrobe went to the neighbours across the road."
    rooms = "".join(f"** DONE Clear room {number}\n{result}\n" for number in range(40))
    plan = write(
        f"* DONE Move\n{indent}In May.\n{rooms}** DONE Sell the car\nWon't do: it broke.\n"
    )
    cli("compress", plan, *flags, "--apply")
    (note,) = read_notes(plan.read_text())
    lines = note.text.splitlines()
    assert len(lines) <= 10 and lines[1].startswith("- Not done: Sell the car")
    assert "more, noted in the tasks" in note.text


def many_outcomes(count, outcome):
    tasks = "".join(f"** DONE Clear room {number}\nOutcome: {outcome}\n" for number in range(count))
    return f"* DONE Move house\n{tasks}"


def test_a_few_routine_notes_out_of_many_are_no_summary():
    plan = many_outcomes(30, "the shelves and the wardrobe went to the neighbours across the road.")
    plan = plan.replace("Outcome:", "Done:")
    assert summaries(plan) == {}
    made = summaries(plan + "** DONE Sell the car\nDone: it turned out to need a new clutch.\n")
    assert made == {}
    made = summaries(plan + "** DONE Sell the car\nWon't do: it broke.\n")
    assert made["Move house"][1:] == [
        "- Not done: Sell the car (Won't do: it broke).",
        "- And 30 more, noted in the tasks.",
    ]


def test_of_many_outcomes_the_weightiest_are_shown():
    plan = many_outcomes(30, "the shelves and the wardrobe went to the neighbours across the road.")
    made = summaries(plan.replace("DONE Clear room 11", "DONE [#A] Clear room 11"))
    assert made["Move house"][1].startswith("- Clear room 11: ")


def test_decisions_that_their_titles_state_are_not_told_again():
    decided = "** DONE Keep sessions in cookies\nDecision: We will keep each session in a cookie.\n"
    assert summaries(f"* DONE Release\n{decided}** DONE Logout\n") == {}


def test_a_summary_says_where_most_of_the_hours_went():
    clock = "CLOCK: [2027-01-01 Fri 10:00]--[2027-01-01 Fri {0}:00] =>  {1}:00\n"
    tasks = [f"** DONE Room {number}\n{clock.format(11, 1)}" for number in range(5)]
    made = summaries(f"* DONE Move house\n** DONE Attic\n{clock.format(19, 9)}" + "".join(tasks))
    assert made["Move house"][1:] == ["- Most time: Attic (9:00)."]
    table = "#+BEGIN: clocktable :scope subtree\n#+END:\n"
    attic = f"** DONE Attic\n{clock.format(19, 9)}"
    assert summaries(f"* DONE Move house\n{table}{attic}" + "".join(tasks)) == {}
    overnight = "CLOCK: [2027-01-01 Fri 18:00]--[2027-01-02 Sat 09:00] => 15:00\n"
    assert summaries(f"* DONE Move house\n** DONE Attic\n{overnight}" + "".join(tasks)) == {}


@pytest.mark.parametrize(
    ("rest", "is_kept"),
    [
        ("; the rest of the furniture was taken to the tip on the Saturday", False),
        (" (who had asked for them twice, in the spring and then in summer)", False),
        (" (top, middle, bottom)", True),
        ("; but they sent them back on the Saturday, and we took them to the tip", True),
    ],
)
def test_outcomes_are_cut_to_make_room_unless_that_changes_them(rest, is_kept):
    made = summaries(many_outcomes(6, f"the shelves went to the neighbours{rest}."))
    kept = rest if is_kept else ""
    assert made["Move house"][-2].endswith(f": the shelves went to the neighbours{kept}.")


def test_archived_work_always_leaves_a_summary_with_its_titles(cli, write):
    plan = write("* DONE Trip\n** DONE Pack\n** DONE Drive\n")
    cli("compress", plan, "--archive", "--apply")
    assert "- Done: Pack; Drive." in plan.read_text()


def with_summary(source, *lines):
    block = "\n".join(note_lines("summary", source, list(lines), upper_case=False))
    return GROUP.replace("house\n", f"house\n{block}\n")


@pytest.mark.parametrize(
    "text",
    [
        with_summary("2445da", "Summary: 1 done.", "It all fitted in one van."),
        with_summary("2445da-model", "Summary: 1 done.", "- It all fitted in one van."),
        with_summary("2445da-81c0", "Summary: 1 done.", "- It all fitted in one van."),
        with_summary("mine", "It all fitted in one van."),
    ],
    ids=["an unsigned model", "a model", "an agent that copies the mark", "an agent"],
)
def test_the_rules_replace_nobody_elses_summary(cli, write, text):
    plan = write(text)
    assert cli.json("compress", plan, "--again")["proposals"] == []
    cli("compress", plan, "--archive", "--apply")
    assert "** DONE" not in plan.read_text() and "It all fitted in one van." in plan.read_text()


def test_an_unsigned_summary_by_the_rules_is_renewed(cli, write):
    plan = write(with_summary("2445da", "Summary: 1 done.", "- Done: Pack."))
    cli("compress", plan, "--apply")
    assert "Pack: twelve boxes." in flat(plan) and "Done: Pack." not in flat(plan)


def test_a_keyword_of_unknown_meaning_is_counted_by_its_name():
    made = summaries(f"#+TODO: TODO | DONE REDONE\n{GROUP}** REDONE Unpack\n")
    assert made["Move house"][0] == "Summary: 2 done, 1 closed as REDONE."


def test_a_heading_whose_items_mostly_have_no_keyword_gets_no_summary():
    plan = GROUP.replace("DONE Move", "Move") + "** Unpack\n** Register\n** Paint\n"
    assert summaries(plan) == {}


def test_an_owners_own_account_needs_no_second():
    account = "Outcome: we moved on the third, a week late, and nothing broke on the way there.\n"
    assert summaries(GROUP.replace("house\n", f"house\n{account}")) == {}


def old_work(closed):
    return f"* DONE Spring\n** DONE Dig\nCLOSED: [{closed}]\n" + "A note.\n" * 40


def test_archiving_old_work_is_offered_in_review_with_the_lines_that_it_saves(cli, write):
    plan = write(text := old_work("2026-04-01 Wed"))
    (told,) = cli.json("compress", plan, "--apply")["findings"]
    assert "saves at least 30 lines" in told["message"] and plan.read_text() == text
    cli("compress", plan, "--queue")
    assert "saves 38 lines" in cli("review").out
    cli("review", "--accept-all")
    assert text.count("\n") - plan.read_text().count("\n") == 38


def test_recent_work_is_not_offered(cli, write):
    result = cli.json("compress", write(old_work("2026-12-20 Sun")), "--today", "2027-01-04")
    assert result["findings"] == result["proposals"] == []


def test_a_milestone_only_offers_the_old_work_beside_it(cli, watch, write, home, config):
    config('autonomy = "full"')
    plan = write(old_work("2026-04-01 Wed") + GROUP.replace("DONE Move", "TODO Move"))
    replace(plan, "DONE Drive", "TODO Drive")
    daemon = watch(home)
    plan.write_text(plan.read_text().replace("TODO", "DONE"))
    daemon.expect("reached")
    assert "** DONE Dig" in plan.read_text() and "Pack: twelve boxes." in plan.read_text()
    assert [each["action"] for each in cli.json("review")["proposals"]] == ["archive"]


def test_a_shortened_title_is_known_once_its_task_is_private_elsewhere(cli, write):
    task = f"** DONE See the surgeon: {'and so on ' * 8}\nOutcome: SECRET stitches.\n"
    plan = write(f"* TODO Spring\n{task}** DONE Rest\n** TODO Walk\n* Health :private:\n")
    assert cli.json("compress", plan, "--apply")["applied"]
    plan.write_text(plan.read_text().replace(task, "") + task)
    assert "SECRET" not in cli("context", plan, "--task", "Spring").out


def test_a_long_decision_keeps_what_follows_its_colon():
    decision = (
        "Decision: We do not want the printers to change their own layout for our sake: we "
        "will send them one finished file for each chapter, with the fonts embedded and the "
        "margins already set to the size that their binding machine needs.\n"
    )
    made = summaries(f"* DONE Book\n** DONE Print\n{decision}** DONE Bind\n")
    assert "one finished file" in " ".join(made["Book"])


def cancelled(title, reason, day="2026-03-02 Mon"):
    return f"** CANCELLED {title}\nCLOSED: [{day}]\nReason: {reason}\n"


KEYWORDS = "#+TODO: TODO | DONE CANCELLED\n"
PIANO = cancelled("Tune the piano", "the tuner has retired")
PACKED = "** DONE Pack\nCLOSED: [2026-03-01 Sun]\n"


@pytest.mark.parametrize(
    ("plan", "is_summarised"),
    [
        (f"* DONE Move house\n{PACKED}{PIANO}", True),
        (f"* Move house\n{PACKED}{PIANO}", True),
        (f"* Move house\n{PIANO}", False),
        (f"* TODO Move house\n{PACKED}{PIANO}** TODO Unpack\n", False),
        (f"* Music\n{PACKED.replace('2026-03-01 Sun', '2023-03-01 Wed')}{PIANO}", False),
        (f"* DONE Move house\n{PACKED * 30}{PIANO}{cancelled('Hire a van', 'we own one')}", False),
        (f"* DONE Move house\n{PACKED}{cancelled('Hire a van', 'did not bother with it')}", False),
    ],
)
def test_dropped_work_earns_a_summary_only_as_a_real_part_of_one_piece_of_work(plan, is_summarised):
    assert bool(summaries(KEYWORDS + plan)) is is_summarised


def test_the_minutes_that_capturing_took_are_not_given_as_the_time_spent():
    clock = "CLOCK: [2026-03-01 Sun 10:00]--[2026-03-01 Sun 10:01] =>  0:01\n"
    assert summaries(GROUP + clock)["Move house"][0] == "Summary: 2 done; on 2026-03-01."


def test_a_quote_ends_before_the_next_dated_note():
    made = summaries(GROUP.replace("boxes.", "boxes. [2026-03-01 Sun] Ring the bank."))
    assert made["Move house"][1] == "- Pack: twelve boxes."


@pytest.mark.parametrize(
    ("box", "label"),
    [
        ("Captcha", "Captcha"),
        (f"A picture captcha (later): {'and so on ' * 9}", "A picture captcha (later)"),
    ],
)
def test_a_box_left_open_is_told_but_earns_no_summary(box, label):
    login = f"** DONE Login\n- [X] Form\n- [ ] {box}\n"
    assert summaries(f"* DONE Release\n{login}** DONE Logout\n") == {}
    told = summaries(GROUP + login)["Move house"]
    assert told[-1] == f'- Login: closed without ticking "{label}".'


def test_a_clock_that_was_left_running_is_not_given_as_the_time_spent():
    clock = "CLOCK: [2026-03-01 Sun 10:00]--[2026-03-04 Wed 10:00] => 72:00\n"
    assert "clocked" not in summaries(GROUP + clock)["Move house"][0]
