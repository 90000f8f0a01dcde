"""Steps that give each row a new shape."""

from dataclasses import replace
from functools import partial

from mapchat.engine import relations, served, spatial
from mapchat.engine.context import Context
from mapchat.engine.evaluation import Evaluator
from mapchat.engine.frame import Frame, Geometry
from mapchat.engine.trips import Trips
from mapchat.plan import nodes as n
from mapchat.plan.subject import is_view


def cut(frame: Frame, step: n.Clip | n.Erase, context: Context) -> Frame:
    """A row with nothing left goes."""
    if isinstance(step, n.Clip) and is_view(step.region) and context.scope != "view":
        return frame
    region = served.near(step.region, frame, context).side
    context.caveats.clipped |= isinstance(step, n.Clip)
    frame = frame.cut_to((spatial.clipped if isinstance(step, n.Clip) else spatial.erased)(frame.side, region))
    return frame.where(frame.placed)


def reach(frame: Frame, step: n.Buffer | n.Reach, context: Context, following: n.Step | None) -> Frame:
    """The area or the streets within a trip. One search from all the rows will do if they are merged next."""
    limit = step.limit if isinstance(step, n.Reach) else step.distance
    assert isinstance(limit, n.Quantity)
    assert limit.by
    together = isinstance(following, n.Dissolve) and not (following.keys or following.figures)
    streets, areas = Trips(limit.by, context).reached(frame.side, relations.metres(limit), together=together)
    context.caveats.service_areas |= isinstance(step, n.Buffer)
    shapes = streets if isinstance(step, n.Reach) else areas
    return replace(frame, geometry=Geometry.made_by(lambda: shapes, frame.size), uncut=None, reshaped=True)


def buffer(frame: Frame, step: n.Buffer, context: Context) -> Frame:
    metres = Evaluator(frame, context).vector(step.distance).numbers()
    geometry = Geometry.made_by(partial(spatial.buffered, frame.side, metres), frame.size)
    return replace(frame, geometry=geometry, uncut=None, reshaped=True)


def centre(frame: Frame, _step: n.Centre, _context: Context) -> Frame:
    geometry = Geometry.made_by(partial(spatial.centres, frame.side), frame.size)
    return replace(frame, geometry=geometry, uncut=None, reshaped=True)
