"""Code lengths in bits, for the methods that choose the shortest description."""

import numpy as np

from gpu_graphmine.engine.intrinsics import Array

_UNIVERSAL_CONSTANT = 2.865064


def integer_bits(counts: Array) -> Array:
    """Rissanen's universal code for integers from 1 on."""
    term = np.log2(np.maximum(counts, 1))
    bits = np.log2(_UNIVERSAL_CONSTANT) + term
    while np.any(term > 0):
        term = np.log2(np.maximum(term, 1))
        bits = bits + term
    return bits


def factorial_bits(counts: Array) -> Array:
    from scipy.special import gammaln

    return gammaln(np.add(counts, 1.0)) / np.log(2)


def choice_bits(among: Array, chosen: Array) -> Array:
    """For saying which ones were chosen, if their number is known."""
    return factorial_bits(among) - factorial_bits(chosen) - factorial_bits(np.subtract(among, chosen))
