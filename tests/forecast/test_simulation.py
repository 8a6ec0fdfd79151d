"""Properties of the simulation and the scheduler, on random projects."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import forecast as benchmark
from orgagent.forecast.dispatch import DispatchItem
from orgagent.forecast.ratios import Ratios
from orgagent.forecast.simulation import Samples
from orgagent.plan.limits import amount
from orgagent.schedule.scheduler import Activity, Scheduler
from tests.support import DATA, needs_corpus


def earlier(index):
    return st.lists(st.integers(0, index - 1), max_size=2, unique=True) if index else st.just([])


@st.composite
def projects(draw):
    jobs = []
    for index in range(draw(st.integers(1, 12))):
        people = draw(st.lists(st.sampled_from("abc"), max_size=2, unique=True))
        days, release, lag = (
            draw(st.integers(0, 4)),
            draw(st.sampled_from([0, 0, 2, 7])),
            draw(st.sampled_from([0, 0, 1])),
        )
        jobs.append(
            DispatchItem(
                draw(earlier(index)),
                people,
                [days] * len(people),
                release,
                lag,
                (draw(st.integers(0, 3)),),
                (),
            )
        )
    return jobs


@given(projects())
@settings(max_examples=150)
def test_no_future_breaks_a_dependency_or_works_faster_than_time(jobs):
    lengths = np.random.default_rng(0).lognormal(0, 1, (len(jobs), 30)).astype(np.float32)
    lengths *= np.array([[max(job.days, default=0)] for job in jobs], np.float32)
    samples = Samples(jobs, lambda index, _: lengths[index], {}, {}, None, 30)
    ends = samples.ends(range(len(jobs)))
    ready = np.array(
        [
            np.maximum(
                ends[job.after].max(axis=0, initial=0) + job.lag * bool(job.after), job.release
            )
            for job in jobs
        ]
    )
    assert (ends >= ready + lengths - 1e-3).all()
    # In any stretch of time, a person does no more work than fits into it.
    for person in "abc":
        own = [index for index, job in enumerate(jobs) if person in job.people]
        for first in own:
            for last in own:
                inside = (ready[own] >= ready[first]) & (ends[own] <= ends[last])
                assert (
                    (lengths[own] * inside).sum(axis=0)
                    <= np.maximum(ends[last] - ready[first], 0) + 1e-3
                ).all()
    assert samples.criticality(range(len(jobs))).sum() >= 1 - 1e-6


def test_an_urgent_task_interrupts_a_long_one():
    jobs = [
        DispatchItem([], ["a"], [10], 0, 0, (1,), ()),
        DispatchItem([], ["a"], [1], 2, 0, (0,), ()),
    ]
    samples = Samples(
        jobs, lambda index, _: np.full(1, jobs[index].days[0], np.float32), {}, {}, None, 1
    )
    assert samples.ends([0, 1]).ravel().tolist() == pytest.approx([11, 3])


@st.composite
def activities(draw):
    needs = st.dictionaries(st.integers(0, 1), st.integers(1, 3)).map(
        lambda found: list(found.items())
    )
    count = draw(st.integers(1, 6))
    return [
        Activity(draw(st.integers(0, 5)), draw(earlier(n)), draw(needs), draw(st.integers(0, 3)))
        for n in range(count)
    ]


@given(activities())
@settings(max_examples=40)
def test_the_scheduler_is_feasible_and_on_small_projects_optimal(found):
    scheduler = Scheduler(found, [3, 4])
    best = scheduler.search(max, [scheduler.longest_chain_first()], 450)
    assert scheduler.schedules <= 450
    starts = [end - activity.length for end, activity in zip(best.ends, found, strict=True)]
    for start, activity in zip(starts, found, strict=True):
        assert start >= max([activity.release, *(best.ends[other] for other in activity.after)])
        for resource, capacity in enumerate(scheduler.capacities):
            busy = (
                each
                for each, first, last in zip(found, starts, best.ends, strict=True)
                if first <= start < last
            )
            assert sum(dict(each.needs).get(resource, 0) for each in busy) <= capacity
    assert best.cost == min(
        max(scheduler.ends(scheduler.order_by(keys))) for keys in permutations(range(len(found)))
    )


def test_the_shared_factor_is_fitted_to_the_history():
    chance = np.random.default_rng(0)
    apart = chance.lognormal(0, 0.5, 200)
    in_runs = np.repeat(chance.lognormal(0, 0.5, 10), 20) * chance.lognormal(0, 0.3, 200)
    low, high = (
        Ratios([(1, ratio) for ratio in ratios]).correlation for ratios in (apart, in_runs)
    )
    assert low < 0.08 and high > 0.3


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1200", 1200),
        ("$1,200.50", 1200.5),
        ("1.200,50 EUR", 1200.5),
        ("12k", 12000),
        ("-€5", -5),
        ("1 000 kr", 1000),
        ("tbd", None),
        ("10-20", None),
    ],
)
def test_sums_of_money(text, number):
    assert amount(text) == number


@needs_corpus
def test_a_public_instance_is_solved():
    scheduler = benchmark.read_instance((DATA / "data/psplib/j30/j301_1.sm").read_text())
    assert scheduler.search(max, [scheduler.longest_chain_first()], 1000).cost == 43
