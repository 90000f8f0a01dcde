"""Cuts a kernel's work into batches that can be stopped."""

import time
from collections.abc import Callable
from functools import wraps
from itertools import pairwise
from typing import ParamSpec, TypeVar, cast

import numpy as np

from mapchat.engine.spatial.sides import Side
from mapchat.geo.arrays import Geometries, Ints, Mask
from mapchat.geo.parallel import in_parallel
from mapchat.progress import checkpoint

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Values = TypeVar("Values", Geometries, Mask)

_STEP_S = 0.05
_FIRST_STEP = 16
_FEW_ROWS = 20_000
_FEW_VERTICES = 200_000


def weighted_slices(weights: Ints, most: int) -> list[slice]:
    """Cover the weights with slices that each weigh about `most`. An item that weighs more is alone in its slice."""
    totals = np.cumsum(weights)
    if not len(totals) or totals[-1] <= most:
        return [slice(0, len(totals))] if len(totals) else []
    cuts = np.flatnonzero((np.diff(totals // most) > 0) | (weights[:-1] > most)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(totals)])]


def stoppable(kernel: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Runs a kernel on another thread if a side is large, since then even one array operation can take a while."""

    @wraps(kernel)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        sides = [each for each in arguments if isinstance(each, Side)]
        large = any(len(side) > _FEW_ROWS or side.vertex_counts().sum() > _FEW_VERTICES for side in sides)
        return in_parallel(lambda _: kernel(*arguments, **options), [None], slow=large)[0]

    return run


def paced(operation: Callable[[Geometries, Geometries], Values], first: Geometries, second: Geometries) -> Values:
    """A GEOS operation on aligned pairs, in steps that are kept short: a pair can take a microsecond or a second."""
    found: list[Values] = []
    start, size = 0, _FIRST_STEP
    while start < len(first) or not found:
        checkpoint()
        began = time.perf_counter()
        found.append(operation(first[start : start + size], second[start : start + size]))
        start, size = start + size, max(1, int(size * min(_STEP_S / (time.perf_counter() - began + 1e-9), 8)))
    return cast(Values, np.concatenate(found))
