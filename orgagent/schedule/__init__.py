"""Placing work in time: the calendar, the coming deadlines and the day's plan.

- `free_time` takes the appointments, with those of `ics` files, from the working hours. `own_hours`
  also takes out set times, and applies the user's `resource_limits`.
- `deadline_check` says which deadlines fit beside the `routines`, for the day plan and levelling
  alike. It states tasks as `daily_jobs`, and `deadlines` decides on those in `free_minutes`.
- `daily` adds the other work, and `day_plan` fills the hours with it.
- `scheduler` searches for the best order of a team's work, which levelling begins from.
  `resource_profile` tells it when a resource has room.
"""
