"""A counter's readings at regular steps, with bursts flagged."""

import collections
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.engine import to_host
from gpu_graphmine.errors import ChangeError, InputError
from gpu_graphmine.io.files import PathLike
from gpu_graphmine.io.plots import new_figure, save_figure
from gpu_graphmine.io.times import are_dates, check_seconds, for_axis
from gpu_graphmine.synchronization import synchronized
from gpu_graphmine.triangle.stream.counter import TriangleCounter
from gpu_graphmine.triangle.stream.update import Update
from gpu_graphmine.units import parse_span

MOST_IDLE_STEPS = 1_000_000
_REMEMBERED_STEPS, _LEAST_STEPS = 50, 8
_BURST_FACTOR = 3


class Report(NamedTuple):
    changes: int
    time: float | None
    triangles: int | float
    low: float
    high: float
    """`low` and `high` are the 95% interval."""
    exact: bool
    burst: bool


class TriangleSeries:
    """Feeds a counter, and reads it after every `every` changes (a number) or seconds (like "1d").

    Steps in time fall on multiples of `every`, and a report covers the changes up to and at its time. A report
    is a burst if the count is above `threshold`, or, without one, if the count has risen three times as
    much as it usually moved in the last 50 steps, and by more than sampling explains.

    Examples
    --------
    >>> series = TriangleSeries(TriangleCounter(), every=3)
    >>> [report.triangles for report in series.update([1, 2, 3, 1, 2, 3], [2, 3, 1, 4, 4, 4])]
    [1, 4]
    """

    def __init__(self, counter: TriangleCounter, every: Any, *, threshold: float | None = None) -> None:
        self.counter, self.threshold = counter, threshold
        self.step, self.by_time = parse_span(every, "every")
        if not self.by_time and self.step % 1:
            raise ValueError(f"every must be a whole number of changes or a duration like 1d, not {every!r}")
        self.recent: collections.deque[Report] = collections.deque(maxlen=_REMEMBERED_STEPS + 1)

    @synchronized
    def update(self, src: Any, dst: Any, sign: Any = None, time: Any = None) -> list[Report]:
        """As `TriangleCounter.update`. Returns the reports of the steps that these changes complete."""
        return list(self.reports(src, dst, sign, time))

    def reports(self, src: Any, dst: Any, sign: Any = None, time: Any = None) -> Iterator[Report]:
        """As `update`, applying the changes only as the reports are taken."""
        update, done = Update.checked(src, dst, sign, time), 0
        self.counter.check_times(update.times)
        cuts = self._cuts_in_time(update) if self.by_time else self._cuts_in_changes(update)
        for cut, moment in cuts:
            self._feed(update, done, cut)
            if moment is not None:
                self.counter.advance_to(moment)
            self.recent.append(self.report())
            yield self.recent[-1]
            done = cut
        self._feed(update, done, len(update))

    def _feed(self, update: Update, first: int, last: int) -> None:
        try:
            if first < last:
                self.counter.update(*vars(update[first:last]).values())
        except ChangeError as error:
            raise ChangeError(first + error.index, error.cause) from None

    def _cuts_in_changes(self, update: Update) -> Iterator[tuple[int, float | None]]:
        """Lazily, so that `step` may change between reports."""
        start, cut = self.counter.changes, 0
        while (cut := cut + int(self.step) - (start + cut) % int(self.step)) <= len(update):
            yield cut, None

    def _cuts_in_time(self, update: Update) -> list[tuple[int, float | None]]:
        if update.times is None:
            raise InputError("reports at steps in time need the time of each change")
        if not len(update):
            return []
        check_seconds(update.times)
        times, now = to_host(update.times), self.counter.time
        # A step is over only once a later change has come.
        first, end = (math.ceil(at / self.step) for at in (times[0] if now is None else now, times[-1]))
        if end - first > MOST_IDLE_STEPS + len(times):
            raise InputError(
                f"the times from {first * self.step:.0f} to {times[-1]:.0f} make {end - first:,} steps; "
                "check them, or choose a longer step"
            )
        moments = np.arange(first, end) * self.step
        if now is not None:
            reported = self.recent[-1].time if self.recent else None
            moments = moments[(moments >= now) & (moments != reported)]
        return list(zip(np.searchsorted(times, moments, "right").tolist(), moments.tolist(), strict=True))

    @synchronized
    def report(self) -> Report:
        """The counter's reading now."""
        report = read_counter(self.counter)
        return report._replace(burst=self._is_burst(report))

    def _is_burst(self, report: Report) -> bool:
        if self.threshold is not None:
            return report.triangles > self.threshold
        if len(self.recent) <= _LEAST_STEPS or report.triangles <= self.recent[-1].triangles:
            return False
        last, moves = self.recent[-1], np.sort(abs(np.diff([earlier.triangles for earlier in self.recent])))
        usual = moves[len(moves) * 9 // 10]
        noise = math.sqrt(abs((report.high - report.low) ** 2 - (last.high - last.low) ** 2)) / 2
        return bool(
            report.triangles - last.triangles > _BURST_FACTOR * (usual + math.sqrt(usual + 1)) + noise
        )


def read_counter(counter: TriangleCounter) -> Report:
    return Report(counter.changes, counter.time, counter.count, *counter.interval(), counter.exact, False)


def plot_series(reports: Sequence[Report], path: PathLike | None = None) -> Any:
    """Draw the count with its 95% band and its bursts. Returns the Matplotlib figure."""
    changes, times, counts, lows, highs, exact, bursts = map(np.array, zip(*reports, strict=True))
    steps, step_name = (changes, "changes") if None in times else (times, "time")
    if are_dates(times.tolist()):
        steps, step_name = for_axis(times), "time (UTC)"
    figure = new_figure(9, 4.5)
    axes = figure.subplots()
    axes.plot(steps, counts, label="count" if exact.all() else "estimate", marker="." * (len(steps) < 30))
    if not exact.all():
        axes.fill_between(steps, lows, highs, alpha=0.25, linewidth=0, label="95% interval")
    if bursts.any():
        axes.scatter(steps[bursts], counts[bursts], color="crimson", zorder=3, s=18, label="burst")
    axes.set(xlabel=step_name, ylabel="triangles")
    axes.legend()
    if path is not None:
        save_figure(figure, path)
    return figure
