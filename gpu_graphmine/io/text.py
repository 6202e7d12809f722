"""Delimited text as a table: SNAP-style edge lists, CSV and TSV, compressed or not."""

import codecs
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gpu_graphmine.engine import Array, cpu_engine, on_host_threads
from gpu_graphmine.graph.columns import is_text
from gpu_graphmine.io import tokenizer
from gpu_graphmine.io.blocks import STANDARD_INPUT, line_blocks
from gpu_graphmine.io.cells import BadCell, convert_cells
from gpu_graphmine.io.files import format_of, is_csv
from gpu_graphmine.io.formulas import unguard_formulas
from gpu_graphmine.io.graph_formats import check_rows
from gpu_graphmine.io.layout import WHITESPACE, detect_layout, is_number
from gpu_graphmine.io.matrix_market import check_banner
from gpu_graphmine.io.storage import is_file
from gpu_graphmine.io.table import Batch, Kind, Table
from gpu_graphmine.io.text_repairs import CellRepairs, normalize_block
from gpu_graphmine.primitives.arrays import offsets_from_counts
from gpu_graphmine.redaction import redact_urls

_LEAST_BYTES_PER_THREAD = 1 << 18


class _Parsed(NamedTuple):
    """One range of text, with lines counted from its start. With a fault, it has the rows before that."""

    columns: list[Any]
    lines: Array
    line_count: int
    fault: tuple[int, str] | None = None


class TextTable(Table):
    row_word = "line"

    def __init__(self, path: str, header: bool | None = None) -> None:
        self.name = "standard input" if path == STANDARD_INPUT else redact_urls(path)
        self.can_reopen = is_file(path) and path != STANDARD_INPUT
        self._blocks = line_blocks(path, self.name)
        self._first = next(self._blocks, b"").removeprefix(codecs.BOM_UTF8)
        self._is_csv = is_csv(path)
        self.layout = detect_layout(self._first, self.name, header)
        # A pipe may begin with its header alone.
        while not self.layout.sample and (more := next(self._blocks, b"")):
            self._first += more
            self.layout = detect_layout(self._first, self.name, header)
        self.width, self.names, self.comments = self.layout.width, self.layout.names, self.layout.comments
        self.sample = self.layout.sample
        check_rows(self.name, format_of(path), self.names, self.sample)
        if format_of(path) == ".mtx":
            check_banner(self)

    def take_first_row(self, width_below: int) -> list[str]:
        """Set apart a first row that is not data, such as Matrix Market's size line."""
        self.width, self.names = width_below, None
        self.layout.skipped_lines = self.layout.first_row_line + 1
        return self.layout.sample.pop(0) if self.layout.sample else []

    def usual_ends(self) -> tuple[int, int]:
        if self.names is None and self.width > 2:
            first, second, third = (
                {row[at] for row in self.layout.sample if len(row) > 2} for at in range(3)
            )
            starts = [{cell[:3] for cell in cells} for cells in (first, second, third)]
            if not any(map(is_number, third)) and len(starts[0] & starts[2]) > len(starts[0] & starts[1]):
                raise self.ask_for_ends("column 3 looks more like column 1 than column 2 does")
        return super().usual_ends()

    def batches(self, columns: Sequence[tuple[int, Kind]]) -> Iterator[Batch]:
        wanted = sorted({position for position, _ in columns})
        slots = np.full(max(self.width, wanted[-1] + 1), -1, np.int32)
        slots[wanted] = range(len(wanted))
        dialect = tokenizer.Dialect(
            ord(self.layout.separator),
            # Without separators to count, a missing cell would shift the ones after it.
            len(slots) if self.layout.separator == WHITESPACE else wanted[-1] + 1,
            len(slots),
            self.layout.marks_open_comments,
            np.frombuffer(
                normalize_block(self.layout.header_line.strip(" ").encode(), self.layout), np.uint8
            ),
            slots,
        )
        self._repairs = CellRepairs(self.name, self.layout, columns)
        next_line = self.layout.skipped_lines + 1
        skipped = re.match(rb"(?:[^\r\n]*(?:\r\n?|\n)){%d}" % self.layout.skipped_lines, self._first)
        first, self._first = self._first[skipped.end() if skipped else 0 :], b""
        try:
            for block in itertools.chain([first], self._blocks):
                for parsed in self._parse_in_parts(normalize_block(block, self.layout), dialect, columns):
                    if len(parsed.lines):
                        yield Batch(parsed.columns, parsed.lines + next_line)
                    if parsed.fault:
                        raise self.error(next_line + parsed.fault[0], parsed.fault[1])
                    next_line += parsed.line_count
        finally:
            self._blocks.close()

    def _parse_in_parts(
        self, block: bytes, dialect: tokenizer.Dialect, columns: Sequence[tuple[int, Kind]]
    ) -> list[_Parsed]:
        count = max(1, min(cpu_engine().threads, len(block) // _LEAST_BYTES_PER_THREAD))
        cuts = [block.rfind(b"\n", 0, len(block) * part // count) + 1 for part in range(count)] + [len(block)]
        parts: list[Any] = [None] * count

        def parse(part: int) -> None:
            text = np.frombuffer(block, np.uint8)[cuts[part] : cuts[part + 1]].copy()
            parts[part] = self._parse(text, dialect, columns)

        on_host_threads(parse, count)
        return parts

    def _parse(self, text: Array, dialect: tokenizer.Dialect, columns: Sequence[tuple[int, Kind]]) -> _Parsed:
        shape = (int(dialect.slots.max()) + 1, tokenizer.count_line_ends(text))
        fields = tokenizer.Fields(
            np.empty(shape, np.int32),
            np.empty(shape, np.int32),
            np.empty(shape, np.int64),
            np.ones(shape[0], np.bool_),
            np.empty(shape[1], np.int64),
        )
        row_count, line_count, status, field_count = tokenizer.split_fields(text, dialect, fields)
        fault = None
        if status == tokenizer.BAD_QUOTE:
            fault = line_count, f"the quotes in field {field_count + 1} do not enclose it on this line"
        elif status != tokenizer.FINE:
            plural = "" if field_count == 1 else "s"
            fault = line_count, f"found {field_count} field{plural}, where rows have {len(dialect.slots)}"
            if status == tokenizer.TOO_FEW and self.names:
                fault = line_count, f"{fault[1]}; {self.title(field_count)} is empty"
        values: list[Any] = []
        while row_count and len(values) < len(columns):
            position, kind = columns[len(values)]
            try:
                cells = _cells(text, fields, dialect.slots[position], row_count)
                cells = convert_cells(self._repairs.apply(cells, position, kind), kind)
                values.append(unguard_formulas(cells) if self._is_csv and is_text(cells) else cells)
            except BadCell as bad:
                fault = int(fields.lines[bad.index]), f"{self.title(position)} {bad.cause}"
                row_count, values = bad.index, []
        return _Parsed(values, fields.lines[:row_count], line_count, fault)


def _cells(text: Array, fields: tokenizer.Fields, slot: int, rows: int) -> Any:
    starts = fields.starts[slot, :rows]
    lengths = fields.ends[slot, :rows] - starts
    if not lengths.all():
        raise BadCell(int(lengths.argmin()), "is empty")
    if fields.all_integers[slot]:
        return fields.integers[slot, :rows]
    offsets = offsets_from_counts(cpu_engine(), lengths)
    joined = np.empty(offsets[-1], np.uint8)
    tokenizer.gather_fields(text, starts, offsets, joined)
    return pa.LargeStringArray.from_buffers(rows, pa.py_buffer(offsets), pa.py_buffer(joined))
