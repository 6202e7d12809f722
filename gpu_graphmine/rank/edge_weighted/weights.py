"""Weights of edge types: reading them, and the range of them that a model is fitted for.

Only the ratios of the weights matter, so inside the package they sum to 1.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_graphmine.engine import Array
from gpu_graphmine.errors import InputError
from gpu_graphmine.rank.checks import read_weights

# In the scaled form a node's steps change abruptly as a weight nears 0, which no small basis can follow.
_LEAST_SCALED_WEIGHT = 0.01
_LOPSIDED_SHARE, _LOPSIDED_CONCENTRATION = 0.25, 0.3
_TYPES_LISTED = 10


def unknown_type(edge_type: Hashable, known: list[Hashable]) -> str:
    listed = ", ".join(map(repr, known[:_TYPES_LISTED])) + ", ..." * (len(known) > _TYPES_LISTED)
    return f"there is no edge type {edge_type!r}; the types are {listed}"


def place_of(places: dict[Hashable, int], edge_type: Hashable) -> int:
    if edge_type not in places:
        raise InputError(unknown_type(edge_type, list(places)))
    return places[edge_type]


def read_type_weights(places: dict[Hashable, int], given: Any, name: str = "weights") -> Array:
    """From a mapping, in which a missing type counts 0, or a sequence in the order of `places`."""
    if hasattr(given, "keys"):
        values = [0.0] * len(places)
        for edge_type, value in given.items():
            values[place_of(places, edge_type)] = value
    elif isinstance(given, str) or not hasattr(given, "__len__") or len(given) != len(places):
        raise InputError(
            f"{name} must map edge types to numbers, or list {len(places)} numbers, not {given!r}"
        )
    else:
        values = given
    weights = read_weights(values, lambda at: list(places)[at], name)
    weights /= weights.max()
    return weights / weights.sum()


@dataclass(frozen=True)
class WeightRange:
    """The weights that have a multiple between `lowest` and `highest`."""

    lowest: Array
    highest: Array

    @classmethod
    def of(
        cls, places: dict[Hashable, int], ranges: Mapping[Hashable, Any] | None, is_linear: bool
    ) -> "WeightRange":
        lowest, highest = (
            np.full(len(places), 0 if is_linear else _LEAST_SCALED_WEIGHT, float),
            np.ones(len(places)),
        )
        for edge_type, ends in (ranges or {}).items():
            place = place_of(places, edge_type)
            try:
                low, high = map(float, ends)
            except (TypeError, ValueError):
                low = high = np.nan
            if not (0 <= low <= high < np.inf and (low if not is_linear else high) > 0):
                least = "0 <= lowest <= highest and 0 < highest" if is_linear else "0 < lowest <= highest"
                raise InputError(
                    f"the range of {edge_type!r} must be (lowest, highest) with {least}, not {ends!r}"
                )
            lowest[place], highest[place] = low, high
        return cls(lowest, highest)

    def largest_multiple(self, weights: Array) -> Array:
        return weights / (weights / self.highest).max()

    def __contains__(self, weights: Array) -> bool:
        return bool((self.largest_multiple(weights) >= self.lowest * (1 - 1e-9)).all())

    def corners(self) -> Array:
        """For each type, the weights that favour it most."""
        return self._stretch(np.eye(len(self.lowest)))

    def draw(self, random: np.random.Generator, count: int) -> Array:
        """Mostly uniform, and partly lopsided: users do switch types off, which uniform draws never come near."""
        concentration = np.where(random.random((count, 1)) < _LOPSIDED_SHARE, _LOPSIDED_CONCENTRATION, 1.0)
        draws = random.gamma(concentration, size=(count, len(self.lowest))) + 1e-300
        return self._stretch(draws / draws.max(axis=1, keepdims=True))

    def _stretch(self, fractions: Array) -> Array:
        weights = self.lowest + fractions * (self.highest - self.lowest)
        return weights / weights.sum(axis=1, keepdims=True)
