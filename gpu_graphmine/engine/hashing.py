"""Hashes and counter-based random numbers for kernels: a draw depends only on its seed and its counter."""

import hashlib
import operator

import numpy as np

from gpu_graphmine.engine.intrinsics import Bits, f64, i64, inline, multiply_high, u64

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_FACTOR = np.uint64(0x94D049BB133111EB)
_FIRST_INVERSE = np.uint64(pow(int(_FIRST_FACTOR), -1, 2**64))
_SECOND_INVERSE = np.uint64(pow(int(_SECOND_FACTOR), -1, 2**64))


def seed_bits(seed: int, *purpose: object) -> np.uint64:
    """A 64-bit seed for kernels, unrelated to that of any other seed or purpose."""
    text = ":".join(map(str, (operator.index(seed), *purpose)))
    return np.uint64(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little"))


@inline
def mix(bits: Bits) -> Bits:
    """The SplitMix64 finalizer, a bijection of uint64."""
    bits = (bits ^ (bits >> u64(30))) * _FIRST_FACTOR
    bits = (bits ^ (bits >> u64(27))) * _SECOND_FACTOR
    return bits ^ (bits >> u64(31))


@inline
def unmix(bits: Bits) -> Bits:
    """The inverse of `mix`."""
    bits = (bits ^ (bits >> u64(31)) ^ (bits >> u64(62))) * _SECOND_INVERSE
    bits = (bits ^ (bits >> u64(27)) ^ (bits >> u64(54))) * _FIRST_INVERSE
    return bits ^ (bits >> u64(30)) ^ (bits >> u64(60))


@inline
def random_bits(seed: Bits, counter: int) -> Bits:
    return mix(seed + u64(counter) * GOLDEN)


@inline
def below(bits: Bits, bound: int) -> int:
    """Scale random bits to an integer in [0, bound), keeping their order."""
    return i64(multiply_high(bits, u64(bound)))


@inline
def unit_float(bits: Bits) -> float:
    """Scale random bits to a float in [0, 1)."""
    return f64(bits >> u64(11)) / 9007199254740992.0
