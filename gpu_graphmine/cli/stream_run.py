"""`graphmine stream`: feeding the counter, checkpoints and reports."""

import sys
import time
from typing import Any

from gpu_graphmine.cli.exits import BY_SIGNAL
from gpu_graphmine.cli.live import deferred_stop, with_pauses
from gpu_graphmine.cli.options import Common, EdgeFile, check_output
from gpu_graphmine.cli.output import node_cell, note, print_facts, print_json, print_table
from gpu_graphmine.cli.stream import Counting, EventColumns, Reporting
from gpu_graphmine.errors import ChangeError, InputError
from gpu_graphmine.io.change_columns import TimeNeed
from gpu_graphmine.io.change_log import ChangeBatch, ChangeLog
from gpu_graphmine.io.plots import check_plotting
from gpu_graphmine.io.saved import read_saved
from gpu_graphmine.io.storage import is_file, is_same_file, size_of
from gpu_graphmine.io.times import time_text
from gpu_graphmine.io.writing import write_table
from gpu_graphmine.triangle.stream.choices import differing_option
from gpu_graphmine.triangle.stream.counter import TriangleCounter
from gpu_graphmine.triangle.stream.file_offset import FileOffset
from gpu_graphmine.triangle.stream.series import Report, TriangleSeries, plot_series, read_counter
from gpu_graphmine.units import parse_span

_PLOTTED_POINTS = 200


class StreamRun:
    def __init__(
        self, edges: EdgeFile, counting: Counting, columns: EventColumns, reporting: Reporting, common: Common
    ) -> None:
        self.options, self.common = reporting, common
        self.seconds_between_saves = parse_span(reporting.checkpoint_every, "--checkpoint-every")[0]
        self._check_outputs(edges.file)
        self.counter, self.notes = self._open_counter(counting)
        if common.output and not reporting.every and not self.counter.settings.local:
            raise InputError("without per-node counts, -o has only reports to write; add --every")
        # A plot without --every starts with a point for each change, and thins them out as it goes.
        every = reporting.every or (1 if reporting.plot else None)
        self.series = TriangleSeries(self.counter, every, threshold=reporting.threshold) if every else None
        self.reports = [Report(*row) for row in self.notes.get("reports", [])] if self.series else []
        if self.series:
            self.series.recent.extend(self.reports)
        self.log = ChangeLog(
            edges.file,
            edges.source_column,
            edges.target_column,
            columns.sign_column,
            columns.time_column,
            edges.header,
            self._time_need(),
            columns.time_unit.per_second if columns.time_unit else 1,
            columns.sort,
            columns.insert_value or (),
            columns.delete_value or (),
        )
        needs_seconds = self.counter.settings.window_in_seconds or (self.series and self.series.by_time)
        if needs_seconds and not columns.time_unit:
            self.log.refuse_spreadsheet_days()
        self.is_live = not self.log.table.can_reopen
        self.offset = FileOffset()

    def _check_outputs(self, file: str) -> None:
        options, taken = self.options, [file, self.common.output]
        if options.threshold is not None and not options.every:
            raise InputError("--threshold flags reports, so it needs --every")
        if options.restart and not options.checkpoint:
            raise InputError("--restart discards a checkpoint, so it needs --checkpoint")
        if options.plot:
            check_plotting(options.plot)
            check_output(options.plot, *taken, options.checkpoint, options.resume)

    def _find_checkpoint_to_resume(self) -> str | None:
        checkpoint, resume = self.options.checkpoint, self.options.resume
        if checkpoint is None:
            return resume
        if resume is not None and is_same_file(resume, checkpoint):
            resume = None
        if not is_file(checkpoint) or not size_of(checkpoint):
            return resume
        TriangleCounter.check_saved(read_saved(checkpoint))  # no other file is ever replaced
        if self.options.restart:
            return resume
        if resume is not None:
            raise InputError(
                f"{checkpoint}: is another checkpoint than --resume; add --restart to discard it"
            )
        return checkpoint

    def _open_counter(self, counting: Counting) -> tuple[TriangleCounter, dict[str, Any]]:
        given = counting.given()
        if (resume := self._find_checkpoint_to_resume()) is None:
            return TriangleCounter(**given, device=self.common.device), {}
        saved = read_saved(resume)
        counter = TriangleCounter.from_saved(saved, self.common.device)
        if name := differing_option(counter.settings, given):
            raise InputError(
                f"{saved.path}: was made with {name}={getattr(counter.settings, name)}, which a resumed run "
                f"keeps; leave out --{name}, or count again with --restart"
            )
        notes = saved.facts["notes"]
        if notes.get("midway") and notes["every"] != self.options.every:
            wanted = f"--every {notes['every']}" if notes["every"] else "no --every"
            raise InputError(
                f"{saved.path}: stopped in the middle of a run with {wanted}; resume with the same"
            )
        return counter, notes

    def _time_need(self) -> TimeNeed:
        if self.counter.settings.window is not None or (self.series and self.series.by_time):
            return "required"
        return "welcome" if self.series or self.counter.time is not None else "for order"

    def run(self) -> None:
        batches = self.offset.resume(self.log, self.notes.get("bookmark"), self.notes.get("midway", False))
        if self.log.first_row_out_of_order:
            where = self.log.table.place(self.log.first_row_out_of_order)
            note(f"{where}: time goes back, so the rows are counted in time order")
        saved_at, shown = time.monotonic(), self.counter.changes
        resumed_changes = shown
        with deferred_stop() as signals:
            try:
                for batch in with_pauses(batches) if self.is_live else batches:
                    if batch is not None:
                        self._take(batch)
                    elif not self.options.every and shown < self.counter.changes:
                        self._show_live(read_counter(self.counter))
                        shown = self.counter.changes
                    if signals:
                        break
                    if time.monotonic() - saved_at > self.seconds_between_saves:
                        self._save(midway=True)
                        saved_at = time.monotonic()
            except InputError:
                if (
                    self.counter.changes > resumed_changes
                ):  # a pipe cannot supply the rows before the bad one again
                    self._save(midway=True)
                raise
            self._save(midway=bool(signals))
        # Ctrl-C is how a live stream ends, but the count of half a file is no result.
        if self.is_live or not signals:
            self._finish()
        if signals:
            sys.exit(BY_SIGNAL + signals[0])

    def _take(self, batch: ChangeBatch) -> None:
        before, columns = self.counter.changes, (batch.src, batch.dst, batch.signs, batch.times)
        if batch.times is not None and len(batch) and batch.times[0] < (self.counter.time or batch.times[0]):
            raise self.log.table.error(batch.rows[0], "this is earlier than the checkpoint's last change")
        try:
            if self.series is None:
                self.counter.update(*columns)
            else:
                for report in self.series.reports(*columns):
                    self._keep(report, self.series)
        except ChangeError as error:
            raise self.log.table.error(batch.rows[self.counter.changes - before], error.cause) from None
        except InputError as error:
            raise InputError(f"{self.log.table.name}: {error}") from None
        finally:
            if self.options.checkpoint:
                self.offset.advance(batch[: self.counter.changes - before])

    def _keep(self, report: Report, series: TriangleSeries) -> None:
        self.reports.append(report)
        if not self.options.every:
            self.reports[-1] = report._replace(burst=False)
            if len(self.reports) >= 2 * _PLOTTED_POINTS:
                self.reports, series.step = self.reports[1::2], 2 * series.step
        elif self.is_live:
            self._show_live(report)
            if not (self.options.plot or self.common.output):
                self.reports = list(series.recent)

    def _save(self, midway: bool) -> None:
        if self.options.checkpoint:
            notes: dict[str, Any] = {
                "bookmark": self.offset.to_metadata(),
                "reports": self.reports,
                "every": self.options.every,
            }
            notes["midway"] = midway and not self.is_live
            self.counter.save(self.options.checkpoint, notes=notes)

    def _show_live(self, report: Report) -> None:
        if self.common.json:
            print_json({**_as_json(report), "device": self.counter.device})
            return
        when = "" if report.time is None else f"{time_text(report.time)}  "
        interval = "" if report.exact else f" (95%: {_interval_text(report)})"
        count = f"{report.changes:,} changes  {report.triangles:,.0f} triangles{interval}"
        print(f"{when}{count}{'  burst' * report.burst}", flush=True)

    def _finish(self) -> None:
        counter, options, reports = self.counter, self.options, self.reports
        last = self.series.report() if self.series and options.every else read_counter(counter)
        if reports and reports[-1][:2] == last[:2]:
            last = reports[-1]
        elif self.series:
            reports = [*reports, last]
        counts = counter.local() if counter.settings.local and (options.top or self.common.output) else None
        if options.plot:
            plot_series(reports, options.plot)
        if self.common.output and options.every:
            write_table(
                self.common.output,
                dict(zip(Report._fields, map(list, zip(*reports, strict=True)), strict=True)),
            )
        elif self.common.output and counts is not None:
            write_table(self.common.output, {"node": counts.labels, "triangles": counts.array})
        top = [] if counts is None else counts.top(options.top)
        self._print(last, top, reports if options.every and not self.is_live else [])

    def _print(self, last: Report, top: list[tuple[Any, Any]], reports: list[Report]) -> None:
        counter, at, table = self.counter, self.log.columns, self.log.table
        facts = {
            "method": counter.settings.method,
            "stored_edges": counter.stored_edges,
            "bytes": counter.nbytes,
            "signs_from": None if at.sign is None else table.title(at.sign),
            "times_from": None if at.time is None else table.title(at.time),
            "device": counter.device,
        }
        if self.common.json:
            series = {"series": list(map(_as_json, reports))} if reports else {}
            print_json({**_as_json(last), **facts, "top": top, **series})
            return
        if reports:
            rows = [
                (time_text(r.time), r.changes, round(r.triangles), _interval_text(r), "burst" * r.burst)
                for r in reports
            ]
            first = int(last.time is None)
            print_table(
                ["time", "changes", "triangles", "95% interval", ""][first:], [r[first:] for r in rows]
            )
            print()
        counted = {"changes": last.changes, "triangles": round(last.triangles), "exact": last.exact}
        interval = {} if last.exact else {"95% interval": _interval_text(last)}
        print_facts(counted | interval | {name: fact for name, fact in facts.items() if fact is not None})
        if top and top[0][1] > 0:
            print_table(["node", "triangles"], [(node_cell(label), round(count)) for label, count in top])


def _as_json(report: Report) -> dict[str, Any]:
    facts = report._asdict()
    facts["interval"] = [facts.pop("low"), facts.pop("high")]
    return facts


def _interval_text(report: Report) -> str:
    return "exact" if report.exact else f"{report.low:,.0f} to {report.high:,.0f}"
