"""Builds each network once, and lets it go with its layer's shapes."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from mapchat.engine.streets.network import Network
from mapchat.engine.streets.rules import Rules
from mapchat.geo.parallel import in_parallel
from mapchat.geo.shapes import Shapes
from mapchat.progress import checkpoint
from mapchat.project.map_layer import MapLayer
from mapchat.project.streets import Travel, fields_used, settings_of

_KEPT = 4  # networks of one layer
_POLL_S = 0.02


@dataclass
class _Slot:
    building: threading.Lock = field(default_factory=threading.Lock)
    network: Network | None = None


_slots: WeakKeyDictionary[Shapes, OrderedDict[object, _Slot]] = WeakKeyDictionary()
_lock = threading.Lock()


def network_of(layer: MapLayer, travel: Travel) -> Network:
    """A second caller waits for the first, and takes over if that one is stopped."""
    settings = settings_of(layer)
    # By columns and not by the layer, since the map that a model sees is made anew for each question.
    key = travel, settings.model_dump_json(), *(layer.columns[name] for name in fields_used(layer, travel))
    with _lock:
        slots = _slots.setdefault(layer.shapes, OrderedDict())
        slot = slots.setdefault(key, _Slot())
        slots.move_to_end(key)
        if len(slots) > _KEPT:
            slots.popitem(last=False)
    while not slot.building.acquire(timeout=_POLL_S):
        checkpoint()
    try:
        if slot.network is None:
            rules = Rules.of(layer.columns, len(layer.data), settings, travel)
            # On a thread of its own, so that a stop does not wait for a long sort
            slot.network = in_parallel(lambda lines: Network(lines, rules, settings), [layer.shapes.lines], slow=True)[
                0
            ]
        return slot.network
    finally:
        slot.building.release()
