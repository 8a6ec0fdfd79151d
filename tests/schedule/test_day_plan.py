"""The day planner's promises, on generated jobs, and against an exhaustive search."""

from datetime import datetime, timedelta
from functools import cache
from itertools import combinations, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from orgagent.plan.calendar import TimeSpan
from orgagent.schedule.day_plan import DayPlanner
from orgagent.schedule.deadlines import DayJob, Deadlines, without_deadlines
from orgagent.schedule.free_minutes import Allowance
from orgagent.schedule.free_time import subtract, total_minutes

START = datetime(2027, 1, 4, 8)
SLOT = 30  # minutes
SLOTS = 14


def at(slot):
    return START + timedelta(minutes=SLOT * slot)


@st.composite
def problems(draw, independent=False):
    """Some jobs, and the numbers of the slots that are free."""
    free = sorted(set(range(SLOTS)) - draw(st.sets(st.integers(0, SLOTS - 1), max_size=6)))
    moments = st.integers(0, SLOTS).map(at)
    jobs = []
    for index in range(draw(st.integers(1, 6))):
        job = DayJob(
            minutes=SLOT * draw(st.integers(0, 4)),
            due=draw(moments | moments | st.none()),
            wanted_from=draw(st.just(START) | moments),
            rank=(draw(st.integers(0, 5)),),
        )
        if not independent:
            after = draw(st.sets(st.integers(0, index - 1), max_size=2)) if index else ()
            release = draw(st.just(START) | moments)
            priority = draw(st.integers(0, 1))
            job = job._replace(after=sorted(after), release=release, priority=priority)
        jobs.append(job)
    return jobs, free


def periods_of(free):
    periods = []
    for slot in free:
        if periods and periods[-1].end == at(slot):
            periods[-1] = TimeSpan(periods[-1].start, at(slot + 1))
        else:
            periods.append(TimeSpan(at(slot), at(slot + 1)))
    return periods


def can_meet(jobs, free, goals):
    """Whether any way of filling the slots meets the goals' deadlines. It tries them all."""

    @cache
    def search(slot, left):
        finished = []
        for index, job in enumerate(jobs):
            is_ready = job.release <= at(slot) and all(finished[other] for other in job.after)
            finished.append(is_ready and not left[index])
        if any(jobs[goal].due <= at(slot) and not finished[goal] for goal in goals):
            return False
        if all(finished[goal] for goal in goals):
            return True
        for index, job in enumerate(jobs):
            is_ready = job.release <= at(slot) and all(finished[other] for other in job.after)
            if slot in free and left[index] and is_ready:
                less = (*left[:index], left[index] - SLOT, *left[index + 1 :])
                if search(slot + 1, less):
                    return True
        return search(slot + 1, left)

    return search(0, tuple(job.minutes for job in jobs))


def finish_times(jobs, blocks):
    ends = []
    for index, job in enumerate(jobs):
        own = [block.period for block in blocks if block.job == index]
        worked = sum(period.minutes for period in own)
        assert worked <= job.minutes
        ready = max([job.release, *(ends[other] for other in job.after)])
        assert all(period.start >= ready for period in own)
        if worked < job.minutes:
            ends.append(datetime.max)
        else:
            ends.append(own[-1].end if own else ready)
    return ends


def goals_of(jobs):
    return {index for index, job in enumerate(jobs) if job.due}


@given(problems())
@settings(max_examples=400)
def test_blocks_keep_to_free_time_and_order_and_miss_no_deadline_that_could_be_met(problem):
    jobs, free = problem
    periods = periods_of(free)
    planner = DayPlanner(jobs, periods)
    blocks = planner.blocks(datetime.max)

    for _, (start, end) in blocks:
        assert any(period.start <= start < end <= period.end for period in periods)
    assert all(one.period.end <= other.period.start for one, other in pairwise(blocks))
    ends = finish_times(jobs, blocks)
    kept = goals_of(jobs) - set(planner.missed)
    assert all(ends[goal] <= jobs[goal].due for goal in kept)
    for goal in planner.missed:
        assert not can_meet(jobs, free, kept | {goal})
        if finish := planner.earliest_finish(goal):
            later = [*jobs[:goal], jobs[goal]._replace(due=finish), *jobs[goal + 1 :]]
            assert can_meet(later, free, kept | {goal})


@given(problems(independent=True))
@settings(max_examples=150)
def test_as_many_deadlines_of_independent_jobs_are_kept_as_any_plan_could_keep(problem):
    jobs, free = problem
    goals = goals_of(jobs)
    kept = len(goals) - len(DayPlanner(jobs, periods_of(free)).missed)
    assert not any(can_meet(jobs, free, more) for more in combinations(goals, kept + 1))


@given(problems(), st.integers(0, 5), st.integers(0, 5))
@settings(max_examples=200)
def test_within_allowances_the_admitted_deadlines_are_met(problem, first, second):
    jobs, free = problem
    middle = at(SLOTS // 2)
    allowances = [
        Allowance(TimeSpan(START, middle), SLOT * first),
        Allowance(TimeSpan(middle, at(SLOTS)), SLOT * second),
    ]
    periods = [TimeSpan(at(slot), at(slot + 1)) for slot in free]
    deadlines = Deadlines(jobs, periods, allowances)
    usable = subtract(periods, deadlines.hours_over_allowance())

    for week, minutes in allowances:
        assert (
            total_minutes(each for each in usable if week.start <= each.start < week.end) <= minutes
        )
    blocks = DayPlanner(without_deadlines(jobs, deadlines.missed), usable).blocks(datetime.max)
    ends = finish_times(jobs, blocks)
    assert all(ends[goal] <= jobs[goal].due for goal in goals_of(jobs) - set(deadlines.missed))
