"""Checks of the arguments that every PageRank method takes. Each error names the value at fault."""

import numbers
import sys
import warnings
from typing import Any, NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, to_host
from gpu_graphmine.errors import InputError
from gpu_graphmine.graph import Labels, NodeValues
from gpu_graphmine.graph.checks import find_nodes, node_set


class Seeds(NamedTuple):
    """A distribution over nodes, on the host: distinct int64 nodes, and positive shares that sum to 1."""

    nodes: Array
    shares: Array

    def dense(self, size: int) -> Array:
        vector = np.zeros(size)
        vector[self.nodes] = self.shares
        return vector


def check_alpha(alpha: Any) -> float:
    if not (isinstance(alpha, numbers.Real) and 0 <= float(alpha) < 1):
        raise InputError(f"alpha must be at least 0 and below 1, not {alpha!r}")
    return float(alpha)


def least_tol(alpha: float) -> float:
    """The L1 error below which float64 rounding keeps a solver from vouching for its answer."""
    return 8 * sys.float_info.epsilon / (1 - alpha)


def warn_if_short(error_bound: float, tol: float) -> None:
    if error_bound > tol:
        message = f"tol={tol:g} is finer than float64 allows here; the error is at most {error_bound:.1e}"
        warnings.warn(message, stacklevel=3)


def read_seeds(labels: Labels, given: Any, name: str = "personalization") -> Seeds:
    """A distribution from a mapping of labels to weights, a collection of labels, or one label."""
    if isinstance(given, NodeValues):
        nodes, weights = find_nodes(labels, given.labels, name), to_host(given.array)
    elif hasattr(given, "keys") and not _is_series_of_labels(labels, given, name):
        keys = list(given.keys())
        values = given.values() if callable(given.values) else given.values  # a pandas Series has an array
        nodes, weights = find_nodes(labels, keys, name), list(values)
    else:
        nodes = node_set(labels, given, name)
        weights = np.ones(len(nodes))
    if not len(nodes):
        raise InputError(f"{name} names no node")
    shares = read_weights(weights, lambda at: labels.take(nodes[at : at + 1]).tolist()[0], name)
    shares = shares / shares.max()  # so that the sum cannot overflow
    nodes, places = np.unique(nodes, return_inverse=True)
    shares = np.bincount(places, shares / shares.sum())
    return Seeds(nodes[shares > 0], shares[shares > 0])


def _is_series_of_labels(labels: Labels, given: Any, name: str) -> bool:
    """A pandas Series either lists labels, or maps its index to weights."""
    if not hasattr(given, "index") or not hasattr(given, "dtype") or given.dtype.kind == "b":
        return False
    if given.dtype.kind not in "iuf":
        return True
    are_values_labels, are_keys_labels = ((labels.find(part) >= 0).all() for part in (given, given.index))
    if are_values_labels and are_keys_labels:
        raise InputError(
            f"{name} is a Series whose index and values both name nodes; pass series.tolist() to start at its "
            "values, or series.to_dict() to weight its index"
        )
    return bool(are_values_labels)


def read_weights(given: Any, key_at: Any, name: str) -> Array:
    """Host float64 weights: finite, none negative and not all zero. `key_at(i)` says whose weight i is."""
    try:
        weights = np.array(given, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if weights.ndim != 1:
        raise InputError(f"{name} must hold one number for each key, not an array of shape {weights.shape}")
    usable = np.isfinite(weights) & (weights >= 0)
    if not usable.all():
        at = int(usable.argmin())
        raise InputError(
            f"{name} has {given[at]} for {key_at(at)!r}; weights must be finite and not negative"
        )
    if not weights.any():
        raise InputError(f"{name} is 0 everywhere; at least one weight must be positive")
    return weights
