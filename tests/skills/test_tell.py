"""`tell` finds the tasks that are meant, proposes what follows, and asks when it cannot tell."""

from datetime import date

import pytest

from orgagent.skills.tell.dates import absence_named, day_done, day_named
from orgagent.skills.tell.statements import split_statements

MONDAY = date(2027, 1, 4)
PARTY = """\
#+TODO: TODO WAITING | DONE CANCELLED
* Party
** TODO Book the hall
:PROPERTIES:
:ID: hall
:END:
** TODO Send invitations
SCHEDULED: <2027-01-12 Tue>
:PROPERTIES:
:BLOCKER: ids("hall")
:END:
** TODO Order the cake
DEADLINE: <2027-01-14 Thu>
** TODO Pay the caterer
** TODO Call the caterer
** WAITING Get the licence
"""
SECRET = "** TODO Buy the ring :private:\nthe jeweller is cancelled for SECRET reasons\n"


@pytest.fixture
def plan(write):
    return write(PARTY)


@pytest.fixture
def tell(cli, plan):
    def tell(text, *flags):
        return cli.json("tell", text, plan, "--today", MONDAY, *flags)

    return tell


def changes(result):
    return [(proposal["action"], proposal["title"]) for proposal in result["proposals"]]


def told(kind, tasks=(), **more):
    """One change in a large model's reply."""
    blank = {"words": "", "waits_for": "", "titles": [], "day": "", "last_day": ""}
    return {"changes": [{**blank, "kind": kind, "tasks": list(tasks), **more}]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the hall is booked", [("done", "Book the hall")]),
        ("paid the caterer", [("done", "Pay the caterer")]),
        ("the hall isn't booked", []),
        ("is the hall booked?", []),
        ("booked a massage", []),
        ("paid for the hall", []),
        ("the cake is not cancelled", []),
        ("don't cancel the cake", []),
        ("no cake before the hall", [("depends", "Order the cake")]),
        ("the cake comes before the hall", [("depends", "Book the hall")]),
        ("the cake is not due on Friday", []),
        ("don't move the cake to Friday", []),
        ("I won't do the cake on Friday", []),
        ("I'm not on holiday next week", []),
        ("don't remind me to rent chairs", []),
        ("no need to cancel the cake", []),
        ("the cake can't wait for the hall", []),
        ("don't do the cake after the hall", []),
        ("the cake can't start until the hall is booked", [("depends", "Order the cake")]),
        ("can't do the cake on Monday so move it to Friday", [("schedule", "Order the cake")]),
        ("the cake on Friday instead", [("schedule", "Order the cake")]),
        ("I'll do the hall by Friday", [("deadline", "Book the hall")]),
        ("the cake has to be with them by the end of the month", [("deadline", "Order the cake")]),
        ("the form came, so I can get on with the licence", [("unblocked", "Get the licence")]),
        ("add chairs, and we need a tent", [("add", "Party"), ("add", "Party")]),
        ("got a new kettle, that's done", []),
        ("nothing failed with the cake", []),
        ("the licence is not on hold any more", [("unblocked", "Get the licence")]),
        ("the cake is delayed by a week", [("schedule", "Order the cake")]),
        (
            "booked the hall and ordered the cake",
            [("done", "Book the hall"), ("done", "Order the cake")],
        ),
        (
            "cancel the cake and the licence",
            [("cancel", "Order the cake"), ("cancel", "Get the licence")],
        ),
        ("cancel the cake", [("cancel", "Order the cake")]),
        ("the cake is on hold", [("blocked", "Order the cake")]),
        ("the licence is unblocked", [("unblocked", "Get the licence")]),
        ("the cake has to wait for the hall", [("depends", "Order the cake")]),
        ("the cake is due on Friday", [("deadline", "Order the cake")]),
        ("remind me to rent chairs", [("add", "Party")]),
        ("split the cake into choose, order and fetch", [("split", "Order the cake")]),
        (
            "drop everything about the caterer",
            [("cancel", "Pay the caterer"), ("cancel", "Call the caterer")],
        ),
    ],
)
def test_the_rules_read_plain_statements(tell, plan, text, expected):
    assert changes(tell(text)) == expected
    assert plan.read_text() == PARTY


@pytest.mark.parametrize("text", ["the dentist moved to Friday", "move the party to Tuesday"])
def test_a_day_or_a_command_word_names_no_task(tell, write, text):
    write("* TODO Get a quote by Friday\n* TODO Haircut next Tuesday\n* TODO Move house\n")
    result = tell(text)
    assert (result["proposals"], result["findings"][0]["rule"]) == ([], "question")


@pytest.mark.parametrize(("said", "written"), [("10am", "10:00"), ("3:15 pm", "15:15")])
def test_a_time_of_day_is_kept(tell, plan, said, written):
    tell(f"the cake is on Thursday at {said}", "--apply")
    assert f"SCHEDULED: <2027-01-07 Thu {written}>" in plan.read_text()


@pytest.mark.parametrize(
    "text",
    [
        "the invitations do not have to wait for the hall",
        "the invitations no longer depend on the hall",
        "the invitations aren't blocked by the hall",
        "the invitations needn't come after the hall",
        "the hall doesn't have to come before the invitations",
    ],
)
def test_a_denied_wait_is_removed_and_never_added(tell, plan, text):
    assert changes(tell(text, "--apply")) == [("independent", "Send invitations")]
    assert "BLOCKER" not in plan.read_text()
    assert changes(tell(text)) == []


def test_a_small_model_is_not_asked_about_a_denial(tell, server, config):
    config('model_size = "small"')
    for text in ("the cake is not cancelled", "no, the cake is not on Friday"):
        assert changes(tell(text, *server.flags())) == []
    assert not server.requests


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("remind me to call Olu on Thursday at 10", "Call Olu\nSCHEDULED: <2027-01-07 Thu 10:00>"),
        ("remind me to order waders by Friday", "Order waders\nDEADLINE: <2027-01-08 Fri>"),
        ("remind me to look at 10 flats", "Look at 10 flats\n"),
    ],
)
def test_a_new_task_gets_its_date_and_goes_to_the_inbox(cli, plan, write, home, text, written):
    inbox = write("#+TITLE: Things to sort\n", "inbox.org")
    cli("tell", text, home, "--today", MONDAY, "--apply")
    assert f"* TODO {written}" in inbox.read_text()


def test_done_logs_only_words_that_say_more_than_the_title(tell, plan):
    tell("Order the cake is done. Booked the hall for 200 euros", "--apply")
    assert plan.read_text().count("Done:") == 1
    assert "for 200 euros" in plan.read_text()


def test_what_was_waited_for_has_come(tell, write):
    write("* TODO Get a second quote\n* WAITING Quote from the printer\n")
    assert changes(tell("the printer sent the quote")) == [("done", "Quote from the printer")]


def test_what_was_waited_for_need_not_be_named_in_full(tell, write):
    write("* WAITING Comments from Priya on the draft\n* WAITING Plumber's quote for the boiler\n")
    assert len(changes(tell("Priya's comments have arrived. The plumber's quote came"))) == 2
    assert changes(tell("the boiler came")) == []


def test_the_half_of_a_sentence_that_was_not_understood_is_named(tell):
    result = tell("chatted about the hall and ordered the cake")
    assert changes(result) == [("done", "Order the cake")]
    assert result["warnings"] == ['found no change to make in "chatted about the hall"']


def test_done_is_a_proposal_that_says_what_it_frees(tell, cli, plan):
    (proposal,) = tell("the hall is booked", "--queue")["proposals"]
    assert not proposal["safe"]
    assert '"Send invitations" can start' in proposal["reason"]
    assert "Book the hall" in cli("review", plan).out
    assert plan.read_text() == PARTY


def test_dependants_wait_for_the_replacement(tell, cli, plan):
    tell("the hall fell through, so we'll use the library instead", "--apply")
    assert "** CANCELLED Book the hall" in plan.read_text()
    why = cli("why", plan, "--task", "Send invitations", "--today", "2027-01-12")
    assert "Use the library" in why.out
    cli("undo")
    assert plan.read_text() == PARTY


def test_consequences_reach_other_files_even_with_task(cli, plan, write, home):
    write(
        "* TODO Hang lights\nSCHEDULED: <2027-01-05 Tue>\n"
        ':PROPERTIES:\n:BLOCKER: ids("hall")\n:END:\n',
        "b.org",
    )
    result = cli.json("tell", "move this to Friday", home, "--task", "hall", "--today", MONDAY)
    assert changes(result) == [("schedule", "Book the hall"), ("schedule", "Hang lights")]


def test_a_cancelled_task_names_what_waited_for_it(tell):
    (finding,) = tell("cancel the hall")["findings"]
    assert (finding["rule"], finding["title"]) == ("consequence", "Send invitations")


def test_an_absence_moves_work_and_no_deadline(tell, plan):
    result = tell("I'm away next week", "--apply")
    assert "SCHEDULED: <2027-01-18 Mon>" in plan.read_text()
    assert "DEADLINE: <2027-01-14 Thu>" in plan.read_text()
    assert [finding["title"] for finding in result["findings"]] == ["Order the cake"]


DIARY = """\
#+TODO: TODO | DONE CANCELLED
#+STARTUP: logdone
* Dentist
<2027-01-12 Tue 10:00-10:45>
* Conference <2027-01-13 Wed>--<2027-01-15 Fri>
* Old dentist visit
<2026-06-02 Tue>
* Team meeting
<2026-12-07 Mon 10:00-11:00 +1w>
* TODO Go for a run
SCHEDULED: <2027-01-04 Mon .+2d>
* TODO Water the plants
SCHEDULED: <2027-01-12 Tue +1w>
* TODO Pay the rent
"""


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("the dentist moved to Friday", "* Dentist\n<2027-01-08 Fri 10:00-10:45>"),
        ("the dentist moved to 3pm", "* Dentist\n<2027-01-12 Tue 15:00-15:45>"),
        ("the dentist is cancelled", "* CANCELLED Dentist"),
        ("conference postponed by a week", "* Conference <2027-01-20 Wed>--<2027-01-22 Fri>"),
        ("no team meeting today", "<2027-01-11 Mon 10:00-11:00 +1w>"),
        ("skip the run", "SCHEDULED: <2027-01-06 Wed .+2d>"),
        ("went for a run yesterday", "SCHEDULED: <2027-01-05 Tue .+2d>"),
        ("paid the rent on Saturday", "CLOSED: [2027-01-02 Sat 23:59]"),
    ],
)
def test_appointments_and_habits_are_moved_skipped_and_done(tell, write, cli, text, written):
    plan = write(DIARY)
    tell(text, "--apply")
    assert written in plan.read_text()
    cli("undo")
    assert plan.read_text() == DIARY


@pytest.mark.parametrize("text", ["move the team meeting to Friday", "no team meeting next week"])
def test_a_series_is_not_moved_for_the_sake_of_one_round(tell, write, text):
    write(DIARY)
    result = tell(text)
    assert (result["proposals"], result["findings"][0]["rule"]) == ([], "not-changed")


def test_an_absence_names_appointments_and_skips_habits(tell, write):
    write(DIARY)
    result = tell("I'm away next week")
    assert changes(result) == [("schedule", "Water the plants")]
    named = [finding["title"].split()[0] for finding in result["findings"]]
    assert named == ["Dentist", "Conference", "Team", "Go"]


def test_done_keeps_the_day_on_which_it_was_told(tell, write, cli):
    plan = write(DIARY)
    tell("paid the rent", "--queue")
    cli("review", "--accept-all", "--today", "2027-01-07")
    assert "CLOSED: [2027-01-04 Mon" in plan.read_text()


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("sent it last Friday", 1),
        ("sent it two days ago", 2),
        ("gestern abgeschickt", 3),
        ("typed up yesterday's minutes", 4),
        ("typed up the minutes from yesterday", 4),
        ("booked a table on Friday", 4),
    ],
)
def test_the_day_on_which_it_was_done(text, day):
    assert day_done(text, MONDAY) == date(2027, 1, day)


def test_it_asks_which_task_and_takes_the_answer(tell):
    result = tell("the caterer is done")
    (question,) = result["findings"]
    assert not result["proposals"]
    assert [each["text"] for each in question["evidence"]] == [
        "Pay the caterer",
        "Call the caterer",
    ]
    assert changes(tell("the caterer is done", "--task", "Call")) == [("done", "Call the caterer")]


def test_the_task_at_point_yields_to_one_that_is_named(tell):
    assert changes(tell("cancel this", "--at", "hall")) == [("cancel", "Book the hall")]
    assert changes(tell("cancel the cake", "--at", "hall")) == [("cancel", "Order the cake")]


def test_meeting_notes_are_read_item_by_item(tell):
    notes = "Notes\n- cake ordered\n- long chat about music\n- we need to rent chairs\n"
    assert changes(tell(notes)) == [("done", "Order the cake"), ("add", "Party")]


def test_two_statements_on_one_task_do_not_undo_each_other(tell):
    assert changes(tell("cake ordered. The cake is done.")) == [("done", "Order the cake")]


def test_wrapped_lines_are_one_statement():
    text = "The hall that we had been hoping to get for the evening is now\nbooked. Dr. No left"
    assert split_statements(text)[0].endswith("is now booked")


def test_bad_input_is_refused(cli, plan, monkeypatch):
    assert "nothing to tell" in cli("tell", " ", plan, code=2).err
    monkeypatch.setenv("ORGAGENT_AGENT", "worker")
    assert "orgagent report" in cli("tell", "the hall is booked", plan, code=2).err


def test_a_large_model_may_find_the_task_that_the_user_calls_done(tell, server, plan):
    server.script = [told("done", ["t1"], words="the model's own words")]
    tell("we have a venue", *server.flags(), "--apply")
    assert "** DONE Book the hall" in plan.read_text()
    assert "we have a venue" in plan.read_text()
    assert "own words" not in plan.read_text()


def test_the_rules_answer_when_a_model_names_no_real_task(tell, server):
    server.script = [told("cancel", ["t99"])]
    assert changes(tell("cancel the cake", *server.flags())) == [("cancel", "Order the cake")]


def test_a_large_model_reads_all_of_an_oversized_plan(tell, write, server, config):
    config("context_tokens = 4000\nmodel_concurrency = 1")
    chores = [f"Sort out drawer {number}" for number in range(150)]
    write("".join(f"* TODO {title}\n" for title in [*chores, "Book the hall"]))
    server.script = [{"tasks": [], "changes": []}]
    tell("no venue for us", *server.flags())
    *parts, _ = [request["messages"][-1]["content"] for request in server.requests]
    assert len(parts) > 1
    assert all(f"] {title}\n" in "".join(parts) for title in chores)

    last_handle = parts[-1].splitlines()[-3].partition(":")[0]
    server.requests.clear()
    server.script = [{"tasks": []}] * (len(parts) - 1) + [{"tasks": [last_handle]}, {"changes": []}]
    tell("we want no venue", *server.flags())
    assert "Book the hall" in server.requests[-1]["messages"][-1]["content"]


def test_a_new_title_stays_text(tell, server, cli, plan):
    server.script = [told("add", titles=["Chairs\n* DONE Evil [[elisp:(boom)]]"])]
    tell("we want chairs", *server.flags(), "--apply")
    assert "\n* DONE" not in plan.read_text()
    assert "[[elisp:" not in plan.read_text()


def test_a_small_model_is_asked_only_what_the_rules_cannot_tell(tell, server, config):
    config('model_size = "small"')
    server.script = [{"answer": "yes"}, *[{"answer": "no"}] * 5, {"answer": "cancel"}]
    assert changes(tell("cake ordered", *server.flags())) == [("done", "Order the cake")]
    assert changes(tell("it's done", *server.flags())) == []
    assert not server.requests
    assert changes(tell("no venue for us", *server.flags())) == [("cancel", "Book the hall")]


@pytest.mark.parametrize("size", ["small", "large"])
def test_private_tasks_and_their_notes_reach_no_model(tell, write, server, config, size):
    config(f'model_size = "{size}"')
    write(PARTY + SECRET)
    server.script = [{"answer": "no", "changes": []}]
    assert changes(tell("bought the ring", *server.flags())) == [("done", "Buy the ring")]
    assert not changes(tell("the jeweller is cancelled for SECRET reasons", *server.flags()))
    assert not server.requests
    tell("lovely weather", *server.flags())
    assert server.requests
    assert "Buy the ring" not in server.sent and "SECRET" not in server.sent


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("on Friday", "2027-01-08"),
        ("monday", "2027-01-11"),
        ("next Friday", "2027-01-15"),
        ("from Tuesday to Thursday", "2027-01-07"),
        ("the 3rd", "2027-02-03"),
        ("sat 16th, they can't make the 9th", "2027-01-16"),
        ("the 2nd draft", None),
        ("Feb 2", "2027-02-02"),
        ("am 2. Januar", "2028-01-02"),
        ("in two weeks", "2027-01-18"),
        ("back by 2 days", "2027-01-06"),
        ("2027-02-30", None),
        ("we may do it", None),
        ("by the end of the month", "2027-01-31"),
        ("missed it yesterday", None),
    ],
)
def test_days_are_counted_by_rule(text, day):
    period = day_named(text, MONDAY, None)
    assert (period and str(period.first)) == day


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [("until Friday", 4, 8), ("Friday to Tuesday", 8, 12), ("11-15 January", 11, 15)],
)
def test_an_absence_has_two_ends(text, first, last):
    assert absence_named(text, MONDAY) == (date(2027, 1, first), date(2027, 1, last))
