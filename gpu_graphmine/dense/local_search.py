"""M-Biz (Shin, Hooi and Faloutsos, TKDD 2018): add or drop the best slice for as long as the density rises."""

from gpu_graphmine.dense.density import Measure, density_of, is_allowed
from gpu_graphmine.dense.peeling import SliceLists
from gpu_graphmine.engine.intrinsics import F64, I32, I64, Bools, fabs, host_loop, inline

_LEAST_RISE = 1e-12


@inline
def _count_slice(
    lists: SliceLists,
    piece: int,
    own_mode: int,
    sign: int,
    inside: Bools,
    degrees: F64,
    near: I32,
    count: int,
) -> int:
    """Count a slice's entries towards the slices that they would join to the block. Returns the new `count`.

    `near` lists the slices that have had a degree. The others have -1.
    """
    modes = lists.slices.shape[1]
    for copy in range(lists.indptr[piece], lists.indptr[piece + 1]):
        outside = 0
        for mode in range(modes):
            outside += mode != own_mode and not inside[lists.slices[copy, mode]]
        if outside <= 1:
            for mode in range(modes):
                other = lists.slices[copy, mode]
                if mode != own_mode and (outside == 0 or not inside[other]):
                    if degrees[other] == -1.0:
                        degrees[other], near[count], count = 0.0, other, count + 1
                    degrees[other] = max(degrees[other] + sign * lists.values[copy], 0.0)
    return count


@host_loop
def improve(
    lists: SliceLists, measure: Measure, block: I32, inside: Bools, degrees: F64, near: I32, sizes: I64
) -> None:
    """Leaves the result in `inside`, which starts empty like `sizes`, while `degrees` starts at -1."""
    count, mass, size, moves = 0, 0.0, 0, 0
    while True:
        best, piece = density_of(measure, mass, sizes, 0, 0), -1
        best += _LEAST_RISE * fabs(best)
        if moves < len(block):
            piece = block[moves]
        else:
            for at in range(count):
                other, mode = near[at], 0
                while other >= lists.bounds[mode + 1]:
                    mode += 1
                sign = -1 if inside[other] else 1
                density = density_of(measure, mass + sign * degrees[other], sizes, mode, sign)
                if density > best and is_allowed(measure, size + sign):
                    best, piece = density, other
        if piece < 0:
            return
        if degrees[piece] == -1.0:
            degrees[piece], near[count], count = 0.0, piece, count + 1
        mode, sign = 0, -1 if inside[piece] else 1
        while piece >= lists.bounds[mode + 1]:
            mode += 1
        inside[piece], sizes[mode] = sign > 0, sizes[mode] + sign
        mass, size, moves = mass + sign * degrees[piece], size + sign, moves + 1
        count = _count_slice(lists, piece, mode, sign, inside, degrees, near, count)
