"""What an answer says of trips along streets."""

from collections.abc import Iterator

from mapchat.engine.caveats import Caveats
from mapchat.geo.text import counted


def on_trips(caveats: Caveats) -> Iterator[str]:
    trips = caveats.trips.values()
    if unreachable := max((trip.unreachable for trip in trips), default=0):
        yield f"{counted(unreachable, 'feature')} cannot be reached: far from any street, or cut off from the rest."
    if stranded := max((trip.stranded for trip in trips), default=0):
        yield f"At the other end, {counted(stranded, 'feature')} cannot be reached: far from any street."
    yield from dict.fromkeys(f"Measured along {trip.streets}." for trip in trips)
    yield from dict.fromkeys(trip.assumptions for trip in trips)
    if caveats.service_areas:
        yield "The area is drawn around the streets reached, so its edge between them is an estimate."
    for name in dict.fromkeys(trip.streets for trip in trips if trip.looks_unsplit):
        yield f"The lines of {name} cross without meeting, so trips may be too long or not be found."
