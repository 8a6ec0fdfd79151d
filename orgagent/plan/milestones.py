"""Tell real milestones from the headings that only hold other entries.

Dates, journals, capture targets and standing lists are such headings. Their tasks come and go, so
closing the last one finishes nothing. They are recognised by their words, in several languages.
"""

import re

from orgagent.plan.task import PlanFile, Task
from orgagent.text.similarity import LETTERS, words_of

_STARTS_WITH_DATE = re.compile(r"[<\[]?(?:(?:19|20)\d\d[-/._]?(?:\d\d|W\d\d|Q\d)|\d\d?:\d\d )")
_DATE_AND_NAME = re.compile(r"[<\[]?\d{4}-\d\d(?:-\d\d)?(?: \S+)?[>\]]?")
_YEAR_OR_QUARTER = re.compile(r"(?:Q\d[ -])?\d{4}(?:[ -]Q\d)?|Q\d")
_NUMERIC_DATE = re.compile(r"\b(?:19|20)\d\d|\d\d?/\d\d?\b|\d\d\.\d\d\.\d\d\b")


def _word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CALENDAR_WORDS = _word_set("""
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec
    monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs fri sat
    sun today tomorrow yesterday week weekend month quarter year wk cw kw q
    januar februar märz mai juni juli oktober dezember woche heute
    montag dienstag mittwoch donnerstag freitag samstag sonntag
    janvier février mars avril juin juillet août septembre octobre novembre décembre semaine
    lundi mardi mercredi jeudi vendredi samedi dimanche
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre semana
    lunes martes miércoles jueves viernes sábado domingo 年 月 日
""")
_JOURNAL_WORDS = _word_set("""
    journal journals diary diaries log logs logbook worklog daybook daily dailies datetree standup
    tagebuch diario diário дневник 日記 日记
""")
_LIST_WORDS = _word_set("""
    inbox refile capture captures captured unfiled unsorted incoming triage
    tasks task todo todos do dos actions action items errands chores shopping groceries buy
    projects someday maybe later waiting delegated tickler backlog icebox wishlist reminders
    habits routines recurring calendar agenda appointments events meetings calls phone email emails
    notes ideas misc miscellaneous other general stuff things list lists reading read watch
    work home house household personal private family health finance finances admin office life
    bugs issues features fixes next doing progress done finished completed archive archived areas
    closed cancelled canceled dropped abandoned rejected
    aufgaben eingang einkaufen besorgungen projekte notizen ideen arbeit privat sonstiges termine
    tâches courses projets idées travail divers tareas recados compras proyectos notas trabajo
    tarefas задачи входящие 任务 收件箱 待办 タスク
""")
# These decide nothing by themselves, as in "Things to do this week".
_FILLERS = _word_set("""
    a the my our of for to in at on and or this last st nd rd th w de
    single one off open current active new small quick weekly monthly ongoing pending s
""")
_CONTAINER_TAGS = _word_set("inbox refile journal diary datetree")
_CAPTURE_PROPERTIES = ("DATE_TREE", "WEEK_TREE", "ORG_GTD_REFILE")


def is_real_milestone(task: Task) -> bool:
    """Whether finishing this headline finishes a piece of work."""
    if not task.level:
        return False
    if task.has_tag("milestone"):
        return True
    if not task.tasks_below or _is_date(task.name) or _is_capture_target(task):
        return False
    if task.status or task.has_tag("plan"):
        return True
    return not (is_standing_list(task) or is_in_journal(task) or _holds_dates(task))


def _meaningful_words(title: str) -> set[str]:
    return set(words_of(title, LETTERS, ignoring=_FILLERS))


def _is_date(title: str) -> bool:
    """Whether a title is only a date, as "2027-01-04 Monday" or "Week 12" is."""
    if _DATE_AND_NAME.fullmatch(title):  # a date tree's names are in the user's language
        return True
    if words := _meaningful_words(title):
        return words <= _CALENDAR_WORDS
    return _NUMERIC_DATE.search(title) is not None  # but "1.2" is a release


def _is_journal(title: str) -> bool:
    """Whether a title names a journal, as "Work log" does, or starts with a date."""
    words = _meaningful_words(title)
    if words & _JOURNAL_WORDS and words <= _JOURNAL_WORDS | _LIST_WORDS | _CALENDAR_WORDS:
        return True
    return _is_date(title) or _STARTS_WITH_DATE.match(title) is not None


def _is_capture_target(task: Task) -> bool:
    """Whether org-capture or org-gtd files new entries under it."""
    targets = task.file.settings.defaults.capture_headings
    if task.name in targets or f"id:{task.id}" in targets:
        return True
    return any(name in task.properties for name in _CAPTURE_PROPERTIES)


def is_standing_list(task: Task) -> bool:
    """Whether it is a list that never ends, such as "Inbox" or a context like "@home"."""
    if task.name.startswith("@") or any(map(task.has_tag, _CONTAINER_TAGS)):
        return True
    words = _meaningful_words(task.name)
    return bool(words) and words <= _LIST_WORDS | _CALENDAR_WORDS


def is_in_journal(task: Task) -> bool:
    """Whether it lies in a journal or under a date, where entries are filed by when they came."""
    for node in task.lineage():
        if node.has_tag("journal") or node.has_tag("diary"):
            return True
        if not node.level or not _is_journal(node.name):
            continue
        # A year or a quarter also heads the projects of that time.
        if node is task or not _is_period(node.name):
            return True
    return task.file.derived(_is_journal_file)


def _is_period(title: str) -> bool:
    return _YEAR_OR_QUARTER.fullmatch(title) is not None


def _is_journal_file(file: PlanFile) -> bool:
    """Whether the file's name, title or folder shows that it is a journal."""
    names = (file.path.stem, file.settings.first("TITLE") or "")
    # Many note takers start every file's name with a date, so the name must be nothing else.
    if any(_is_date(name) and not _is_period(name) for name in names):
        return True
    return any(_meaningful_words(name) & _JOURNAL_WORDS for name in (*names, file.path.parent.name))


def _holds_dates(task: Task) -> bool:
    return all(_is_date(child.name) for child in task.children)
