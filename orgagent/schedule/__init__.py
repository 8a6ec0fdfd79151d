"""Fit tasks into free time: plan the day, check deadlines, and schedule a team's work.

- `free_time` subtracts appointments, including those in `ics` files, from the working hours.
  `own_hours` also subtracts tasks with a set time, and applies the user's `resource_limits`.
- `deadline_check` says which deadlines can be met alongside the user's `routines`, for both the
  day plan and resource levelling. `daily_jobs` turns tasks into jobs, and `deadlines` tests
  whether those fit, counting time with `free_minutes`.
- `daily` adds the other work, and `day_plan` fills the free hours with it.
- `scheduler` searches for the best order of a team's work, which levelling starts from.
  `resource_profile` tells it when a resource is free.
"""
