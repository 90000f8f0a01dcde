import threading

import numpy as np
import pytest

from mapchat.engine import spatial
from mapchat.engine.spatial.batches import weighted_slices
from mapchat.errors import CancelledError
from mapchat.geo.parallel import in_parallel
from mapchat.progress import Progress, tracking
from support.geodesy import scene, side_of

KERNELS = {
    "any": lambda side: spatial.any_related(side, side, 10.0),
    "count": lambda side: spatial.count_related(side, side, "overlaps"),
    "nearest": lambda side: spatial.nearest(side, side, 2),
    "containing": lambda side: spatial.containing(side, side),
    "buffer": lambda side: spatial.buffered(side, np.ones(len(side))),
    "dissolve": lambda side: spatial.dissolved(side, np.zeros(len(side), int), 1),
    "clip": lambda side: spatial.clipped(side, side),
    "erase": lambda side: spatial.erased(side, side),
    "intersections": lambda side: spatial.intersections(side, side),
    "bins": lambda side: spatial.binned(side, 100, "square", most=1000),
    "centres": spatial.centres,
}


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_kernel_heeds_a_stop(kernel):
    side, progress = side_of(scene("town", "polygons", 0)), Progress()
    progress.cancel()
    with tracking(progress), pytest.raises(CancelledError):
        KERNELS[kernel](side)


def test_a_stop_does_not_wait_for_a_call_that_has_no_checkpoint():
    progress, release, ended = Progress(), threading.Event(), []

    def stuck(_):
        progress.cancel()
        ended.append(release.wait(30))

    with tracking(progress), pytest.raises(CancelledError):
        in_parallel(stuck, [None], slow=True)
    assert not ended
    release.set()


def test_results_keep_their_order_and_a_failure_reaches_the_caller():
    assert in_parallel(lambda item: in_parallel(abs, [item, -item]), range(50)) == [[n, n] for n in range(50)]
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda item: 1 / item, range(-5, 5))


def test_weighted_slices_cover_everything_once_and_leave_a_heavy_item_alone():
    assert weighted_slices(np.array([1, 1, 10, 1, 1, 1]), 3) == [slice(0, 2), slice(2, 3), slice(3, 5), slice(5, 6)]
    assert weighted_slices(np.array([], int), 3) == []
