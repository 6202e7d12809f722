"""The errors that gpu_graphmine raises besides Python's own."""

from gpu_graphmine.redaction import redact_urls


class _RedactedError(Exception):
    """Messages name files, and a file's URL may contain credentials."""

    def __init__(self, *args: object) -> None:
        super().__init__(*(redact_urls(arg) if isinstance(arg, str) else arg for arg in args))


class InputError(_RedactedError, ValueError):
    """A file, table or stream cannot be used as given. The message says where and why."""


class ChangeError(InputError):
    """A stream holds a change that cannot be applied. Those before it were; `index` is its place in the update."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(index, cause)
        self.index, self.cause = index, cause

    def __str__(self) -> str:
        return f"change {self.index + 1} of this update {self.cause}"


class DeviceError(RuntimeError):
    """The device that was asked for is not available."""


class ClusterError(_RedactedError, RuntimeError):
    """A Dask cluster cannot be reached or cannot run the job."""
