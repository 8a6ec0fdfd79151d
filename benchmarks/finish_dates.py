"""Do forecast dates and counts hold on real plans? This protocol was fixed before any fitting.

Plans. The public histories, and each other plan of the corpus that has five dated closings.

Moments. From the day when a plan's fifth closing is known to its last change, up to 12 evenly
spaced days on which it changed, and up to 12 days of a weekly grid, whatever happened on them. A
history is checked out as it was that evening. In a plan of the corpus, what was closed later is
reopened and what says it was added later is removed; undated later additions cannot be.

Three questions go to the product's own forecaster:

- Counts. At each moment with an open task: how many tasks will close in the next 30 days?
- Milestones. At each moment, up to four headlines (or the file) over two or more open tasks, asked
  as `forecast --task` does: when will nothing be open under it, later additions included? One that
  never finishes in the record, or whose tasks are cleared out or moved away, has no date to score.
  These are counted, and a second figure takes each whose P80 passed within the record as a miss.
- Backtests. `forecast --backtest` on each plan's whole record: when will as many tasks have closed
  as did close from then on?

Holding. A date holds if the finish is on or before it, and "never" always holds. Counts tie, above
all at zero, where the P50, the P80 and the outcome may all be the same. So a tie holds by the share
of the tied samples that lies below the quantile. The plain share, with ties as held, is given too.

Loss. The mean pinball loss at 50, 80 and 95%, on the logarithm of the working days, or of one plus
the count. "Never" counts as 100 years. Each trial has the same weight.

Peer. A constant rate: all the closings known at the moment, over the working days since the first.
Its one answer stands for all three quantiles. It gives the whole rate to the milestone asked about.

Fitting. The forecaster's constants are fitted anew for each repository, on all the others.
"""
