"""Sudden dense blocks in a sliding window, after DenseAlert (Shin, Hooi, Kim and Faloutsos, KDD 2017)."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.dense.blocks import Block, check_masses, members_table
from gpu_graphmine.dense.stream import ROWS_AT_ONCE, DenseStream
from gpu_graphmine.dense.upkeep import CLOSED, PEAK_MASS, PEAK_SIZE, PEAK_TIME, Window
from gpu_graphmine.engine import Array, cpu_engine, to_host
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph.checks import check_count, check_tol
from gpu_graphmine.graph.columns import as_objects, is_integer
from gpu_graphmine.io.events import EventColumns, Events, as_table
from gpu_graphmine.io.files import PathLike
from gpu_graphmine.io.plots import plotted
from gpu_graphmine.io.table import ColumnChoice
from gpu_graphmine.io.times import as_times, check_seconds, for_axis
from gpu_graphmine.progress import report_progress
from gpu_graphmine.synchronization import defer_interrupt, synchronized
from gpu_graphmine.units import parse_span

_MOST_PEAKS = 1 << 16


class Alert(NamedTuple):
    time: float
    """When the block was at its densest."""
    block: Block


class DenseAlert:
    """Watches the events of the last `window`, such as "1h", and reports the peaks of their densest block.

    A peak is reported once a window has passed without a higher one, if its density is at least `threshold`.

    Attributes
    ----------
    peaks : array
        The time and the density of the latest 65,536 peaks, reported or not.
    """

    def __init__(self, modes: int | Sequence[str], window: Any, threshold: float = 0.0) -> None:
        self._stream, (self._window, self._in_seconds) = DenseStream(modes), parse_span(window, "window")
        self.threshold, self.peaks, self._now = threshold, np.empty((0, 2)), -np.inf
        self._waiting: list[Array] = [np.empty(0, np.int64) for _ in self._stream.modes] + [
            np.empty(0),
            np.empty(0),
        ]

    @property
    @synchronized
    def density(self) -> float:
        """In the window that ends with the latest event."""
        return self._stream.density

    @synchronized
    def update(self, columns: Sequence[Any], time: Any, value: Any = 1) -> list[Alert]:
        """Take events in time order, and return the alerts that are now certain."""
        labels, values = self._stream.checked(columns, value)
        times = to_host(as_times(time, len(values)))
        check_masses(values)
        if (goes_back := np.diff(times, prepend=self._now) < 0).any():
            raise InputError(f"time goes back to {times[goes_back.argmax()]:.12g}; sort the events by time")
        if self._in_seconds:
            check_seconds(times)
        events = [
            *(to_host(column) if is_integer(column) else as_objects(column) for column in labels),
            values,
            times,
        ]
        self._now, found = times.max(initial=self._now), list[Alert]()
        events, size = [column[values > 0] for column in events], max(ROWS_AT_ONCE, len(self._waiting[0]))
        for first in range(0, len(events[0]), size):
            report_progress("Watching", first, len(events[0]))
            with defer_interrupt():
                found += self._take([column[first : first + size] for column in events])
        return found

    @synchronized
    def flush(self) -> list[Alert]:
        """Close the present peak, as at the end of the events."""
        self._stream.settle(self._now)
        if not self._stream.kept.counts[PEAK_SIZE]:
            return []
        alert = self._close()
        self.peaks = np.append(self.peaks, [[alert.time, alert.block.density]], axis=0)
        return [alert] if alert.block.density >= self.threshold else []

    def _take(self, events: list[Array]) -> list[Alert]:
        """Each event is undone just before the first one that comes more than a window after it."""
        known = [np.concatenate(pair) for pair in zip(self._waiting, events, strict=True)]
        (*labels, values, times), old = known, len(self._waiting[0])
        expired = int(np.searchsorted(times + self._window, times[-1]))
        undone_at = np.searchsorted(times, times[:expired] + self._window, "right")
        order = cpu_engine().order(np.concatenate([2 * undone_at, 2 * np.arange(old, len(times)) + 1]))
        rows = np.concatenate([np.arange(expired), np.arange(old, len(times))])[order]
        changes = values[rows] * np.where(order < expired, -1, 1)
        moments = np.concatenate([times[undone_at], times[old:]])[order]
        slices = self._stream.numbered([column[rows] for column in labels])
        window, self._waiting = (
            Window(self._window, moments, float(self.threshold), np.empty((len(rows), 2))),
            [c[expired:] for c in known],
        )
        found, row, self._stream.kept.counts[CLOSED] = [], 0, 0
        while row < len(rows):
            row, has_peak = self._stream.advance(slices, changes, window, row)
            if has_peak:
                found.append(self._close())
            elif row < len(rows):  # values of very different sizes have rounded this one away
                row += 1
        self.peaks = np.concatenate([self.peaks, window.peaks[: self._stream.kept.counts[CLOSED]]])[
            -_MOST_PEAKS:
        ]
        return found

    def _close(self) -> Alert:
        kept = self._stream.kept
        block = self._stream.described(kept.peak[: kept.counts[PEAK_SIZE]], float(kept.sums[PEAK_MASS]))
        kept.counts[PEAK_SIZE] = kept.sums[PEAK_MASS] = 0
        return Alert(float(kept.sums[PEAK_TIME]), block)


@dataclasses.dataclass(frozen=True, eq=False)
class Alerts:
    alerts: list[Alert]
    """The densest first."""
    peaks: Array = dataclasses.field(repr=False)
    device: str = "cpu"

    def to_table(self) -> dict[str, list[Any]]:
        """The columns alert, mode, label, time and density."""
        table = members_table([alert.block for alert in self.alerts], "alert")
        own = [self.alerts[at] for at in table["alert"]]
        return table | {
            "time": [alert.time for alert in own],
            "density": [alert.block.density for alert in own],
        }

    def plot(self, path: PathLike | None = None) -> Any:
        """A Matplotlib figure of the peaks over time with the alerts marked, saved to `path` if given."""
        with plotted(path) as (figure, [axes]):
            times, is_alert = (
                for_axis(self.peaks[:, 0]),
                np.isin(self.peaks[:, 0], [alert.time for alert in self.alerts]),
            )
            axes.plot(times, self.peaks[:, 1], linewidth=1)
            axes.scatter(times[is_alert], self.peaks[is_alert, 1], c="tab:red", zorder=3)
            axes.set(ylabel="density of the densest block")
            figure.autofmt_xdate()
        return figure


def alerts(
    events: Any,
    window: Any,
    top: int = 10,
    threshold: float | None = None,
    *,
    columns: Sequence[ColumnChoice] | None = None,
    value: ColumnChoice | None = None,
    time: ColumnChoice | None = None,
    header: bool | None = None,
) -> Alerts:
    """The `top` densest blocks that formed within a `window`, in a table of events in any order.

    The other arguments are as in `DenseAlert` and `dense_blocks`.

    >>> log = {"from": [1, 2, 2, 3, 3, 4], "to": [9, 7, 8, 7, 8, 9], "time": [0, 50, 51, 52, 53, 99]}
    >>> alerts(log, 10, top=1).alerts
    [Alert(time=53.0, block=Block(members={'from': [2, 3], 'to': [7, 8]}, mass=4.0, density=1.0))]
    """
    reader = Events(as_table(events, header), EventColumns(columns, value, time, needs_time=True))
    watcher, top = (
        DenseAlert(reader.names, window, 0.0 if threshold is None else check_tol(threshold, "threshold")),
        check_count(top, "top"),
    )
    modes, values, times = reader.whole()
    if parse_span(window, "window")[1]:
        reader.require_seconds(times)
    order, best = cpu_engine().order(times), list[Alert]()
    modes = [to_host(column) if is_integer(column) else as_objects(column) for column in modes]
    for rows in np.split(order, 1024 << np.arange(0, max(len(order) >> 10, 1).bit_length())):
        best = densest(
            best + watcher.update([column[rows] for column in modes], times[rows], values[rows]), top
        )
        if len(best) == top:  # the others need not be described
            watcher.threshold = best[-1].block.density * (1 + 1e-9)
    return Alerts(densest(best + watcher.flush(), top), watcher.peaks)


def densest(found: list[Alert], top: int) -> list[Alert]:
    return sorted(found, key=lambda alert: -alert.block.density)[:top]
