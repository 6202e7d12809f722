"""Files with typed columns, which Arrow reads, as tables: Parquet and JSON Lines."""

import abc
import functools
from collections.abc import Iterator, Sequence

import pyarrow as pa

from gpu_graphmine.errors import InputError
from gpu_graphmine.io.cells import BadCell, convert_cells
from gpu_graphmine.io.files import codec_of
from gpu_graphmine.io.storage import is_url, open_input
from gpu_graphmine.io.table import SAMPLE_ROWS, Batch, Kind, Table
from gpu_graphmine.progress import report_progress
from gpu_graphmine.redaction import redact_urls

_BATCH_ROWS = 1 << 19
_JSON_BLOCK_BYTES = 1 << 22


class _ArrowFileTable(Table):
    names: list[str]

    def _set_schema(self, schema: pa.Schema) -> None:
        fields = [field for field in schema if not field.name.startswith("__index_level_")]
        self.names, self.width = [field.name for field in fields], len(fields)
        self.date_columns = [index for index, field in enumerate(fields) if pa.types.is_temporal(field.type)]

    @abc.abstractmethod
    def _read_records(self, names: list[str], batch_rows: int) -> Iterator[pa.RecordBatch]:
        """From the first row on. `batch_rows` is a hint."""

    def _read_checked(self, names: list[str], batch_rows: int) -> Iterator[pa.RecordBatch]:
        try:
            yield from filter(len, self._read_records(names, batch_rows))
        except (OSError, pa.ArrowInvalid) as error:
            raise InputError(f"{self.name}: cannot be read to its end ({error})") from None

    @functools.cached_property
    def sample(self) -> Sequence[Sequence[str]]:  # type: ignore[override]
        records = next(self._read_checked(self.names, SAMPLE_ROWS), None)
        if records is None:
            return []
        return list(zip(*(_format_cells(records[name][:SAMPLE_ROWS]) for name in self.names), strict=True))

    def batches(self, columns: Sequence[tuple[int, Kind]]) -> Iterator[Batch]:
        row_count = 0
        for records in self._read_checked(list({self.names[index] for index, _ in columns}), _BATCH_ROWS):
            values = []
            for index, kind in columns:
                try:
                    values.append(convert_cells(records[self.names[index]], kind))
                except BadCell as bad:
                    raise self.error(row_count + bad.index + 1, f"{self.title(index)} {bad.cause}") from None
            yield Batch(values, range(row_count + 1, row_count + len(records) + 1))
            row_count += len(records)


def _format_cells(cells: pa.Array) -> list[str]:
    """The cells as a text file would have them; empty for a type without a text form, such as a list."""
    try:
        return [cell or "" for cell in cells.cast(pa.large_string()).to_pylist()]
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return [""] * len(cells)


class ParquetTable(_ArrowFileTable):
    def __init__(self, path: str) -> None:
        self.name, self._path = redact_urls(path), path
        with self._open() as file:
            self._set_schema(file.schema_arrow)

    def _open(self) -> "pa.parquet.ParquetFile":
        import pyarrow.parquet as pq

        try:
            source = open_input(self._path) if is_url(self._path) else self._path
            return pq.ParquetFile(source, pre_buffer=False)
        except (FileNotFoundError, PermissionError):
            raise
        except (OSError, pa.ArrowInvalid) as error:  # a corrupt footer is an OSError
            raise InputError(f"{self.name}: not a whole Parquet file ({error})") from None

    def _read_records(self, names: list[str], batch_rows: int) -> Iterator[pa.RecordBatch]:
        with self._open() as file:
            row_count = 0
            for records in file.iter_batches(batch_rows, columns=names):
                yield records
                row_count += len(records)
                report_progress(f"Reading {self.name}", row_count, file.metadata.num_rows)


class JsonLinesTable(_ArrowFileTable):
    """The first block of records determines the columns and their types."""

    def __init__(self, path: str) -> None:
        self.name, self._path = redact_urls(path), path
        self._schema: pa.Schema | None = None
        try:
            self._schema = next(self._read_records([], 0)).schema
        except pa.ArrowInvalid as error:
            raise InputError(f"{self.name}: JSON Lines must have one object per line ({error})") from None
        self._set_schema(self._schema)

    def _read_records(self, names: list[str], batch_rows: int) -> Iterator[pa.RecordBatch]:
        import pyarrow.json as pj

        read_options = pj.ReadOptions(use_threads=False, block_size=_JSON_BLOCK_BYTES)
        parse_options = pj.ParseOptions(self._schema, unexpected_field_behavior="infer")
        if self._schema is not None:
            selected = pa.schema(map(self._schema.field, names))
            parse_options = pj.ParseOptions(selected, unexpected_field_behavior="ignore")
        source = open_input(self._path) if is_url(self._path) else self._path
        yield from pj.open_json(pa.input_stream(source, codec_of(self._path)), read_options, parse_options)
