"""Trips along a line layer: on foot, by car, or simply along its lines."""

from mapchat.engine.streets.cache import network_of
from mapchat.engine.streets.links import Cost
from mapchat.engine.streets.network import Network

__all__ = ["Cost", "Network", "network_of"]
