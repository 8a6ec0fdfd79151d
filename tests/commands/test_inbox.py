"""`inbox`: what counts as a capture, what is offered for it, and the pass at a terminal."""

from datetime import date

import pytest

from orgagent.filing.dates import named_day
from tests.support.terminal import at_terminal

TODAY = ("--today", "2027-01-04")
WORK = """
    #+CATEGORY: work
    * TODO Migrate the billing database
    ** TODO Write the rollback plan
    ** TODO Dry run on staging
    * TODO Hire an engineer
    ** TODO Write the job advert
    ** TODO Book interviews
    * DONE Annual report
    ** DONE Collect figures
    * Errands
    ** TODO Call the plumber
    ** TODO Return library books
"""


@pytest.fixture
def work(write):
    return write(WORK, "work.org")


def titles(items):
    return [item["title"] for item in items]


def test_inboxes_are_known_by_name_and_by_tag(cli, write, work):
    write("* TODO a\n** TODO part of a\n* A note\n* DONE over\n", "inbox.org")
    write("#+FILETAGS: :refile:\n* TODO b :refile:\n** TODO part of b\n", "phone.org")
    write("* Inbox\n** TODO c\n* TODO Inbox\n** TODO no\n* Inbox zero\n** TODO no\n", "todo.org")
    assert titles(cli.json("inbox", ".")["items"]) == ["a", "A note", "b", "c"]


@pytest.mark.parametrize(
    ("capture", "place"),
    [
        ("TODO Test the rollback on staging", "Migrate the billing database"),
        ("TODO Prepare interview questions", "Hire an engineer"),
        ("TODO Get shoes mended", "Errands"),
        ("TODO Write thank-you cards", "Errands"),
    ],
)
def test_the_likeliest_place_comes_first(cli, write, work, capture, place):
    write(f"* {capture}\n", "inbox.org")
    (item,) = cli.json("inbox", ".")["items"]
    assert len(item["places"]) == 3
    assert item["places"][0]["title"] == place


def test_no_journal_or_protected_heading_is_offered(cli, write):
    write("* 2027\n** 2027-01-04 Monday\n*** TODO Water plants\n", "journal.org")
    write("* Plants\n:PROPERTIES:\n:AGENT: off\n:END:\n** TODO Water\n* Home\n** TODO Sweep\n")
    write("* TODO Water the house plants daily\n", "inbox.org")
    (item,) = cli.json("inbox", ".")["items"]
    assert titles(item["places"]) == ["Home", "plan.org"]


def test_filing_leaves_the_inbox_behind_and_keeps_privacy(cli, write, work):
    text = "#+FILETAGS: :inbox:private:\n* TODO Test the rollback by Friday\n[2027-01-03 Sun]\n"
    inbox = write(text, "inbox.org")
    before = inbox.read_text(), work.read_text()
    cli("inbox", ".", "--apply", *TODAY)
    filed = work.read_text().partition("staging\n")[2].partition("* TODO Hire")[0]
    heading, *rest = filed.splitlines()
    assert " ".join(heading.split()) == "** TODO Test the rollback by Friday :private:"
    assert rest == ["DEADLINE: <2027-01-08 Fri>", "[2027-01-03 Sun]"]
    cli("undo")
    assert (inbox.read_text(), work.read_text()) == before


def test_the_gate_refuses_a_move_that_drops_a_category_undeclared(cli, write, work, monkeypatch):
    write("* TODO Glue\n", "inbox.org")
    monkeypatch.setattr("orgagent.change.operations.move._keep_inheritance", lambda *_: None)
    move = '{"op": "move", "task": "Glue", "to": "Errands"}'
    assert "change its category" in cli("edit", ".", "--operations", move, code=2).err


def test_a_duplicate_is_named_and_not_filed(cli, write, work):
    write("* TODO call plumber tomorrow\n* TODO Call the roofer\n* TODO Call roofer\n", "inbox.org")
    result = cli.json("inbox", ".", *TODAY)
    repeated = [item["duplicate"] and item["duplicate"]["title"] for item in result["items"]]
    assert repeated == ["Call the plumber", None, "Call the roofer"]
    assert titles(result["proposals"]) == ["Call the roofer"]


def test_a_guess_is_listed_but_not_applied(cli, write):
    write("* TODO Paint the shed\n** TODO Sand it\n")
    inbox = write("* TODO Renew passport\n", "inbox.org")
    assert "1 plan.org/Paint the shed  a guess" in cli("inbox", ".").out
    assert "orgagent review" in cli("inbox", ".", "--apply").out
    assert inbox.read_text() == "* TODO Renew passport\n"


def test_an_inbox_alone_has_no_places(cli, write):
    write("* TODO\n* TODO é\n", "inbox.org")
    assert [item["places"] for item in cli.json("inbox", ".")["items"]] == [[], []]


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Send it by Friday", "DEADLINE 2027-01-08"),
        ("Call Jo tomorrow", "SCHEDULED 2027-01-07"),
        ("Call Jo next Tuesday", "SCHEDULED 2027-01-12"),
        ("Tax due 31 March", "DEADLINE 2027-03-31"),
        ("Pay before Feb 3rd, 2028", "DEADLINE 2028-02-03"),
        ("Dentist on the 2nd", "SCHEDULED 2027-02-02"),
        ("Invoice by end of month", "DEADLINE 2027-01-31"),
        ("Check again in two weeks", "SCHEDULED 2027-01-20"),
        ("Type up Monday's notes", None),
        ("Notes from Friday", None),
        ("Read the poems by May Sarton", None),
        ("Fix the light on the 3rd floor", None),
        ("Redesign the Friday report", None),
        ("Pay by 31 February", None),
        ("Pay by 3/4", None),
        ("Bins every Thursday", None),
    ],
)
def test_the_day_that_a_title_names(title, expected):
    found = named_day(title, "", written=date(2027, 1, 6))
    assert (found and f"{found.which} {found.day}") == expected


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Call the plumber tomorrow at 3pm", "15:00:00"),
        ("Call at 12:30 am on Friday", "00:30:00"),
        ("Call on Friday at 9:05", "09:05:00"),
        ("Call on Friday at 3", "None"),
        ("Call on Friday at 3:30", "None"),
        ("Move the 9am meeting tomorrow", "None"),
    ],
)
def test_the_time_beside_a_day_is_kept(title, expected):
    assert str(named_day(title, "", written=date(2027, 1, 6)).start) == expected


def test_one_key_files_each_at_a_terminal(write, work):
    text = "* TODO Test the rollback by Friday\n* TODO Call plumber\n* TODO Later\n* TODO Glue\n"
    inbox = write(text, "inbox.org")
    output = at_terminal(["inbox", ".", *TODAY], ["1", "u", "4", "x", " ", "o", "Hire an\n"])
    assert "You left 1 capture in the inbox." in output
    assert "staging\n** TODO Test the rollback by Friday\n* TODO Hire" in work.read_text()
    assert "interviews\n** TODO Glue\n" in work.read_text()
    assert 'It repeats "Call the plumber".' in inbox.read_text()
    assert inbox.read_text().endswith("* TODO Later\n")


def test_the_right_place_is_found_among_more_than_are_compared_closely(cli, write):
    lists = [f"* Area {number}\n** TODO Sweep\n** TODO Dust\n** TODO Mop\n" for number in range(80)]
    days = [f"* 2026-03-{day:02} Monday\n** TODO Wax the floor\n" for day in range(1, 29)] * 3
    write("".join(lists) + "* Winter\n** TODO Sharpen the skis\n")
    write("".join(days), "journal.org")
    write("* TODO Wax my skis again\n", "inbox.org")
    (item,) = cli.json("inbox", ".")["items"]
    assert item["places"][0]["title"] == "Winter"


@pytest.mark.parametrize(
    ("capture", "place"),
    [("TODO BUG-7: it hangs", "Left"), ("TODO [#A] what now?", "Right"), ("TODO x :car:", "Right")],
)
def test_with_no_word_in_common_the_way_of_writing_decides(cli, write, capture, place):
    left = "* Left\n** TODO CLI-1: wrong exit code\n** TODO API-2: slow start\n"
    write(left + "* Right\n** TODO [#A] which tyres? :car:\n** TODO [#A] sell? :car:\n")
    write(f"* {capture}\n", "inbox.org")
    (item,) = cli.json("inbox", ".")["items"]
    assert item["places"][0]["title"] == place


def test_plans_with_no_words_still_give_places(cli, write):
    write("* -\n** TODO !\n", "-.org")
    write("* TODO ?\n", "inbox.org")
    (item,) = cli.json("inbox", ".")["items"]
    assert item["places"][0]["title"] == "-"


def test_an_ordered_list_is_offered_with_a_warning_and_not_hurried_unasked(cli, write):
    write("* TODO Grant proposal\n:PROPERTIES:\n:ORDERED: t\n:END:\n** TODO Submit\n")
    inbox = write("* TODO Ask for a letter for the grant by Thursday\n", "inbox.org")
    (item,) = cli.json("inbox", ".", "--apply", *TODAY)["items"]
    assert item["places"][0]["reason"].endswith("wait for all of it, and make it all due as soon")
    assert "letter" in inbox.read_text()


def test_neither_habits_nor_a_closed_project_is_a_guess_for_an_errand(cli, write, work):
    habits = [f"** TODO {name}\nSCHEDULED: <2027-01-04 Mon .+1d>\n" for name in ("Run", "Row") * 3]
    write("* Habits\n" + "".join(habits), "habits.org")
    write("* TODO Get quote for new tyres\n* Podcast on beaver dams\n", "inbox.org")
    errand, note = cli.json("inbox", ".")["items"]
    assert errand["places"][0]["title"] == "Errands"
    assert "Annual report" not in titles(errand["places"] + note["places"])


@pytest.mark.parametrize(
    "someday",
    [
        "* Dreams\n** MAYBE Buy a printer\n** MAYBE Learn Portuguese\n",
        "* Someday/Maybe\n** Office\n*** TODO Buy a printer\n",
        "* MAYBE New office\n** TODO Buy a printer\n",
    ],
)
def test_no_someday_list_is_offered(cli, write, someday):
    rest = "* Inbox\n** TODO Buy printer ink\n* House\n** TODO Fix door\n"
    (item,) = cli.json("inbox", write(f"#+TODO: TODO MAYBE | DONE\n{rest}{someday}"))["items"]
    assert titles(item["places"])[0] == "House"
    assert set(titles(item["places"])) <= {"House", "plan.org"}


def test_the_offer_shows_the_time_that_it_writes(cli, write, work):
    write("* TODO Call the vet tomorrow at 3pm\n", "inbox.org")
    assert "Tuesday 5 January 2027 at 15:00" in cli("inbox", ".", *TODAY).out
    assert "scheduled 2027-01-05 15:00" in at_terminal(["inbox", work.parent, *TODAY], ["1"])


def test_a_property_says_that_a_list_is_no_inbox(cli, write):
    drawer = ":PROPERTIES:\n:INBOX: nil\n:END:\n"
    write(f"* Incoming\n{drawer}** TODO Check the delivery\n")
    write(f"{drawer}* TODO Check the post\n", "incoming.org")
    assert cli.json("inbox", ".")["items"] == []
