"""What commands print: facts and tables for people, JSON for programs, progress for terminals."""

import contextlib
import json
import logging
import sys
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from gpu_graphmine.progress import listening

_SECONDS_BEFORE_A_BAR = 0.7
_SECONDS_BETWEEN_LINES = 10
_bars: list[Any] = []
printed_facts: dict[str, Any] = {}
"""The latest result, for the record of the run."""


def printable(text: str) -> str:
    """Labels come from files, and must not reach a terminal as control codes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:,.6g}"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))


def node_cell(label: Any) -> str:
    """A label for a table: as typed, with no digit grouping."""
    from gpu_graphmine.graph.exports import label_text

    return label_text(label) or ""


def print_json(facts: Mapping[str, Any]) -> None:
    _clear_bars()
    printed_facts.update(facts)
    print(json.dumps(facts, allow_nan=False), flush=True)


def print_facts(facts: Mapping[str, Any]) -> None:
    """One line for each fact."""
    _clear_bars()
    printed_facts.update(facts)
    width = max(map(len, facts))
    for name, value in facts.items():
        print(f"{name.replace('_', ' '):<{width}}  {cell(value)}")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Numbers are aligned right and text left; pass labels through `node_cell`."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    _clear_bars()
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, header in enumerate(headers):
        is_number = bool(rows) and type(rows[0][index]) in (int, float)
        table.add_column(printable(header), justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    print()
    width = None if sys.stdout.isatty() else 1 << 16
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def note(message: str) -> None:
    """Something the user should know that is not the result."""
    from gpu_graphmine.redaction import redact_urls

    _clear_bars()
    print(f"graphmine: {printable(redact_urls(message))}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def warnings_as_notes() -> Iterator[None]:
    """The library's warnings are meant for the user, to whom its line numbers mean nothing."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_where, **_more: note(str(message))
        yield


def explain_compiling() -> None:
    """Say once why the command waits, when a kernel is not in the cache."""
    logger = logging.getLogger("cpu_fallback")

    def explain(_record: logging.LogRecord) -> bool:
        logger.setLevel(logging.WARNING)
        note("compiling this job's kernels, which takes some seconds, but only the first time")
        return False

    logger.setLevel(logging.INFO)
    logger.addFilter(explain)


def _clear_bars() -> None:
    while _bars:
        _bars.pop().stop()


@contextlib.contextmanager
def showing_progress() -> Iterator[None]:
    """Show what `report_progress` hears once the command has run for a while: as a bar, or in a log as lines."""
    started = last_line = time.monotonic()

    def show(task: str, done: float, total: float | None) -> None:
        nonlocal last_line
        now = time.monotonic()
        if not sys.stderr.isatty() and now - last_line >= _SECONDS_BETWEEN_LINES:
            last_line = now
            note(f"{task}: {f'{done / total:.0%}' if total else f'{done:,.0f}'} after {now - started:,.0f} s")
        if not sys.stderr.isatty() or now - started < _SECONDS_BEFORE_A_BAR:
            return
        if not _bars:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

            columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
            bar = Progress(
                *columns,
                TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            bar.add_task(printable(task), completed=int(done), total=total)
            bar.start()
            _bars.append(bar)
        _bars[0].update(_bars[0].task_ids[0], description=printable(task), completed=done, total=total)

    try:
        with listening(show):
            yield
    finally:
        _clear_bars()
