"""Finish dates by Monte Carlo simulation, drift from them, and resource levelling.

A forecast is made in four stages, which `outlook` puts together:

1. Inputs. `project` turns the open tasks into a network of steps, from their `step_facts`.
   `history` gathers the records of past work, which `task_history` reads from each headline and
   from its commits. `pool` finds the work that shares the time, and `days_ahead` that time.
2. Estimation. `ratios` learns actual against estimated effort, `pace` learns capacity and waiting
   time, and `throughput` the rate at which tasks close. `distribution` holds what they learn as
   tables, and `experience` keeps the part that all plans share.
3. Sampling. `sampler` draws every uncertain quantity once, from a seeded generator.
4. Simulation. `forecaster` applies a what-if scenario, `dispatch` fixes the order of the work, and
   `simulation` works out the times in all samples at once, in the unit of `workdays`.
   `weekly_hours` holds people to their weekly limits there.

The other modules use forecasts:

- `basis` and `charts` explain one, and `backtest` scores the method on the user's history.
- `closings` counts the tasks that will close in a backlog, which has no end.
- `baselines` stores a plan's inputs, `drift` compares the plan with them later, and `options`
  simulates the remedies. `goals` notices when the goal itself has changed.
- `chances` gives each deadline one chance, with the `dated_work` of other plans counted.
- `resource_leveller` and `reassignment` look for an order and people that minimise `lateness`, and
  `date_assignment` turns that into dates, within each person's limits.
  They share a `levelling_problem`, and draw on `diary` and `fewest_moves`.
  Whether a deadline fits is decided by `schedule.deadline_check`, as for the day plan.
  `triage` finds the least work that the essential tasks need.

The same inputs and seed give the same dates, so the order of the random draws must not change.
"""
