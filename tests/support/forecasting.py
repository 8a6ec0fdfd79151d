"""Plans with estimates and history, for the tests of forecasts."""

from datetime import date, datetime, time, timedelta

MONDAY = date(2027, 1, 4)


def workday(offset):
    """The weekday so many working days from MONDAY."""
    weeks, days = divmod(offset, 5)
    return MONDAY + timedelta(7 * weeks + days)


def task(title, effort=None, keyword="TODO", level=2, body="", **more):
    planning = [
        f"{name.upper()}: {'[%s]' if name == 'closed' else '<%s>'}" % more.pop(name)
        for name in ("closed", "deadline", "scheduled")
        if name in more
    ]
    properties = [
        f":{name}: {value}" for name, value in {"Effort": effort, **more}.items() if value
    ]
    drawer = [":PROPERTIES:", *properties, ":END:"] if properties else []
    lines = [
        f"{'*' * level} {keyword + ' ' if keyword else ''}{title}",
        " ".join(planning),
        *drawer,
        body,
    ]
    return "".join(f"{line}\n" for line in lines if line)


def plan(title="Plan", **more):
    return task(f"{title} :plan:", keyword="", level=1, **more)


def clock(day, hours):
    start = datetime.combine(day, time(8))
    return (
        f"CLOCK: [{start:%Y-%m-%d %a %H:%M}]--[{start + timedelta(hours=hours):%Y-%m-%d %a %H:%M}]"
    )


def done(title, effort, day, hours=None, **more):
    return task(title, effort, "DONE", closed=day, body=clock(day, hours) if hours else "", **more)


def history(effort, hours, days=40, name="Past", **more):
    """One task finished on each of the working days before MONDAY."""
    return "".join(
        done(f"{name} {n}", effort, workday(-n), hours, **more) for n in range(days, 0, -1)
    )


def tasks(count, effort=None, name="Step", **more):
    return "".join(task(f"{name} {number}", effort, **more) for number in range(count))


def working_days(day):
    """From MONDAY through the day."""
    day = date.fromisoformat(day)
    return sum(
        (MONDAY + timedelta(offset)).weekday() < 5 for offset in range((day - MONDAY).days + 1)
    )
