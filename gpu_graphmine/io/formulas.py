"""Keeps text in a CSV file from running as a formula when a spreadsheet opens it.

Such a cell gets a leading apostrophe, which our readers take off again. A cell that already looks guarded
gets one more, so the round trip is exact.
"""

from typing import Any

import numpy as np

_FORMULA = r"'*(?:[=@\t\r]|[-+].*[^0-9.eE+-])"


def guard_formulas(text: Any) -> Any:
    import pyarrow.compute as pc

    return pc.replace_substring_regex(text, f"(?s)^({_FORMULA})", r"'\1")


def unguard_formulas(text: Any) -> Any:
    if not any((np.frombuffer(chunk.buffers()[2], np.uint8) == ord("'")).any() for chunk in text.chunks):
        return text
    import pyarrow.compute as pc

    return pc.replace_substring_regex(text, f"(?s)^'({_FORMULA})", r"\1")
