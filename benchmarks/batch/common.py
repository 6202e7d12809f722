"""What the batch cases share: files of generated graphs, and runs of the command with their records."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from benchmarks.large_graphs import rows_of, size_of
from gpu_graphmine.engine import cpu_engine
from gpu_graphmine.io.writing import write_table
from gpu_graphmine.primitives.arrays import distinct

GRAPHMINE = [sys.executable, "-m", "gpu_graphmine"]
_FILES = 16


def write_parts(name: str, folder: Path) -> Path:
    folder.mkdir()
    for part in range(_FILES):
        src, dst = rows_of(cpu_engine(), name, *(size_of(name) * at // _FILES for at in (part, part + 1)))
        write_table(folder / f"part-{part}.parquet", {"source": src, "target": dst})
    return folder


def recorded_run(folder: Path, *args: object, **options: Any) -> dict[str, Any]:
    command = [*GRAPHMINE, *map(str, args), "--record", str(folder / "record.json")]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)
    return json.loads((folder / "record.json").read_text())


def undirected_edges(path: Path) -> np.ndarray:
    keys = []
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        for batch in pq.ParquetFile(file).iter_batches(1 << 22):
            src, dst = (column.to_numpy() for column in batch.columns)
            keys.append(np.minimum(src, dst) << 32 | np.maximum(src, dst))
    return distinct(cpu_engine(), np.concatenate(keys))
