"""Opens a path as the kind of table that its name says it is."""

import os

from gpu_graphmine.errors import InputError
from gpu_graphmine.io.graph_formats import check_extension
from gpu_graphmine.io.parts import PartsTable, list_parts
from gpu_graphmine.io.storage import PathLike, split_options
from gpu_graphmine.io.table import Table
from gpu_graphmine.redaction import redact_urls

_READ_ONLY_COMPRESSIONS = (".xz", ".zip")
_UNWRITTEN_EXTENSIONS = """.json .jsonl .ndjson .xlsx .xls .ods .graphml .gexf .gml .feather .arrow .orc .npy .npz
.pkl .pickle .h5 .zip .xz .7z .lz4""".split()


def ending_of(path: PathLike) -> str:
    return os.path.splitext(split_options(path)[0])[1].lower()


def codec_of(path: PathLike) -> str | None:
    return {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(ending_of(path))


def format_of(path: PathLike) -> str:
    """The ending, or for a compressed file the one before it."""
    is_compressed = codec_of(path) or ending_of(path) in _READ_ONLY_COMPRESSIONS
    return ending_of(os.path.splitext(split_options(path)[0])[0] if is_compressed else path)


def is_parquet(path: PathLike) -> bool:
    return ending_of(path) in (".parquet", ".pq")


def is_csv(path: PathLike) -> bool:
    return format_of(path) == ".csv"


def check_output_extension(path: PathLike) -> None:
    """Delimited text under the extension of another format would fail in the program that opens it."""
    if {format_of(path), ending_of(path)} & set(_UNWRITTEN_EXTENSIONS) or (
        codec_of(path) and format_of(path) in (".parquet", ".pq")
    ):
        raise InputError(
            f"{path}: this format is not written; use .csv, .tsv or .txt, compressed or not, or .parquet"
        )


def open_table(path: PathLike, header: bool | None = None) -> Table:
    """A file, a folder or glob of parts, by path or URL; or "-" for standard input."""
    path = os.fspath(path)
    parts = list_parts(path)
    return _open_file(path, header) if parts is None else PartsTable(path, parts, header, _open_file)


def _open_file(path: str, header: bool | None) -> Table:
    if is_parquet(path):
        from gpu_graphmine.io.arrow_files import ParquetTable

        return ParquetTable(path)
    if format_of(path) in (".jsonl", ".ndjson") and ending_of(path) not in _READ_ONLY_COMPRESSIONS:
        from gpu_graphmine.io.arrow_files import JsonLinesTable

        return JsonLinesTable(path)
    check_extension(redact_urls(path), format_of(path))
    from gpu_graphmine.io.text import TextTable

    return TextTable(path, header)
