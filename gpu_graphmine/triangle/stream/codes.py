"""The label columns that a stream takes, and the text behind the codes of string labels."""

from typing import Any

import numpy as np

from gpu_graphmine.engine import Array, engine_of, to_host
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Labels
from gpu_graphmine.graph.columns import LabelColumn, is_integer, is_text, label_column
from gpu_graphmine.io.label_codes import codes_of

_TEXT_OVERHEAD = 8  # an Arrow offset
_MOST_CHUNKS = 32


def stream_labels(values: Any, name: str) -> LabelColumn:
    """A column of integers of any width, or of text. Integer arrays are not copied."""
    dtype = getattr(values, "dtype", None)
    is_array = isinstance(values, np.ndarray) or hasattr(values, "__cuda_array_interface__")
    if (
        is_array
        and values.ndim == 1
        and dtype is not None
        and dtype.kind in "iu"
        and np.can_cast(dtype, np.int64)
    ):
        return values if isinstance(values, np.ndarray) else engine_of(values).asarray(values)
    column = label_column(values, name)
    if is_text(column) or is_integer(column):
        return column
    labels = column.tolist()
    if not set(map(type, labels)) <= {int, str, np.int64, np.str_}:
        odd = next(label for label in labels if type(label) not in (int, str, np.int64, np.str_))
        raise InputError(f"{name} holds {odd!r}; the labels of a stream are integers or strings")
    return label_column(list(map(str, labels)), name)


class Spellings:
    """The text of each string label, kept once. After the first, all labels come back as text."""

    def __init__(self) -> None:
        self._chunks: list[Any] = []
        self.count = self.nbytes = 0

    def keep(self, texts: LabelColumn) -> None:
        import pyarrow as pa

        for chunk in filter(len, texts.chunks):
            self._chunks.append(chunk)
            self.count += len(chunk)
            offsets = np.frombuffer(chunk.buffers()[1], np.int64)[chunk.offset :]
            self.nbytes += int(offsets[len(chunk)] - offsets[0]) + _TEXT_OVERHEAD * len(chunk)
            # Merge the small chunks at the end, so that many tiny updates leave few objects behind.
            while len(self._chunks) > 1 and len(self._chunks[-2]) < min(
                2 * len(self._chunks[-1]), self.count // _MOST_CHUNKS + 64
            ):
                self._chunks[-2:] = [pa.concat_arrays(self._chunks[-2:])]

    def texts(self) -> LabelColumn:
        import pyarrow as pa

        return pa.chunked_array(self._chunks, pa.large_string())

    def labels(self, codes: Array) -> Labels:
        """The labels of codes that are in rising order."""
        if not self.count:
            return Labels(codes)
        codes, texts = to_host(codes), self.texts()
        labels, places = np.empty(len(codes), object), np.searchsorted(codes, codes_of(texts).view(np.int64))
        labels[places] = texts.to_numpy()
        numbered = np.ones(len(codes), np.bool_)
        numbered[places] = False
        labels[numbered] = codes[numbered].astype(str)
        return Labels(labels)
