"""What the first use of a kernel costs in this process: importing Numba, and loading or compiling the kernel.

No single call on a mid-sized graph repays that, but a program that makes many does. So the savings passed up
are added together, and the price is paid once they reach it.
"""

import functools
import os
import sys
from pathlib import Path

_IMPORT_SECONDS = 0.4
_LOAD_SECONDS = 0.03

_used: set[str] = set()
_passed_up = 0.0


def note_use(kernel: str) -> None:
    global _passed_up
    if kernel not in _used:
        _used.add(kernel)
        _passed_up = 0.0


def is_repaid(kernel: str, compile_seconds: float, saving: float) -> bool:
    """Whether to pay now for the kernels that come with the named one. If not, `saving` counts for later."""
    global _passed_up
    if kernel in _used:
        return True
    _passed_up += saving
    price = _LOAD_SECONDS + (0 if "numba" in sys.modules else _IMPORT_SECONDS)
    return _passed_up >= price and (_passed_up >= price + compile_seconds or is_on_disk(kernel))


@functools.cache
def is_on_disk(kernel: str) -> bool:
    """Looks where Numba keeps machine code, without importing it."""
    pattern = f"compiler.{kernel}_*.py{sys.version_info.major}{sys.version_info.minor}*.nbi"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return any(Path(chosen).glob(f"cpu_fallback_*/{pattern}"))
    beside_source = Path(__file__).parents[2] / "cpu_fallback" / "__pycache__"
    of_user = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "numba"
    return any(beside_source.glob(pattern)) or any(of_user.glob(f"cpu_fallback_*/{pattern}"))
