"""Checks where a pipeline starts: a layer, the selection, an earlier answer, or a place."""

from dataclasses import replace
from functools import reduce

from mapchat.errors import InputError, MissingDataError, QueryError
from mapchat.geo.shapes import Kind
from mapchat.geo.view import View
from mapchat.plan import nodes as n
from mapchat.plan.catalogue import Catalogue
from mapchat.plan.faults import HiddenLayerError, absence, did_you_mean, fault, quoted
from mapchat.plan.schema import Schema
from mapchat.project.features import FeatureSet
from mapchat.project.map_layer import POSITION, MapLayer
from mapchat.project.streets import fields_used

_FORMS = {"answer": (1, "answer 3"), "point": (2, "point(longitude, latitude)"), "box": (4, "box(W, S, E, N)")}
_SCOPES = ("view", "box", "selection", "answer")


def checked_source(source: n.Source, catalogue: Catalogue, lets: list[str]) -> n.Source:
    """The source with its schema. `lets` are offered for a name that is not found."""
    origin = source.origin
    for scope in source.scopes:
        if scope.name not in _SCOPES:
            raise fault(
                scope,
                "After in comes view, selection, answer 3 or box(W, S, E, N). For a place, add a step such as: "
                f"filter inside(from cities | named '{scope.name[:60]}')",
            )
    for place in (origin, *source.scopes):
        _check_numbers(place, catalogue)
    if origin.name in ("selection", "answer"):
        schemas = [Schema.of(_layer(n.Origin(layer), catalogue, [])) for layer in features_of(origin, catalogue).layers]
        void = Schema(name=f"the {origin.name}", shape=Kind.POLYGON, is_void=True)
        return replace(source, schema=reduce(Schema.stacked, schemas) if schemas else void)
    if origin.name in n.BUILT_IN_TABLES:
        if source.scopes:
            raise fault(source, f"{origin.name} is one shape, so it takes no in.")
        shape = Kind.POINT if origin.name in ("pin", "point") else Kind.POLYGON
        return replace(source, schema=Schema(name=f"the {origin.name}", shape=shape))
    return replace(source, schema=Schema.of(_layer(origin, catalogue, lets)))


def checked_travel(by: n.Travel, catalogue: Catalogue) -> n.Travel:
    """Streets are only a way of measuring, so they may be hidden."""
    layer = _layer(by.streets.origin, catalogue, [], may_be_hidden=True)
    if layer.data.is_table or layer.shapes.kind != Kind.LINE:
        raise absence(by, f"{layer.name} has no lines to travel along. Name a layer of streets.")
    if by.timed and by.mode == "along":
        raise fault(by, "A time needs a speed. Write walking on or driving on, and not along.")
    reads = frozenset((layer.id, name) for name in (POSITION, *fields_used(layer, by.mode)))
    return replace(by, streets=replace(by.streets, schema=Schema.of(layer)), reads=reads)


def features_of(place: n.Origin, catalogue: Catalogue) -> FeatureSet:
    """The selection, or an earlier answer's features."""
    return catalogue.earlier(int(place.numbers[0])) if place.name == "answer" else catalogue.snapshot.selection


def view_of(place: n.Origin, catalogue: Catalogue) -> View:
    """The view, or a box."""
    return View.checked(place.numbers) if place.name == "box" else catalogue.snapshot.view


def _check_numbers(place: n.Origin, catalogue: Catalogue) -> None:
    count, form = _FORMS.get(place.name, (0, place.name))
    if len(place.numbers) != count or (place.name == "answer" and (place.numbers[0] % 1 or place.numbers[0] > 1e9)):
        raise fault(place, f"Write it as: {form}")
    if place.name == "pin" and catalogue.snapshot.pin is None:
        raise fault(place, "There is no pin on the map. Right-click the map to drop one.")
    if place.name == "point" and (abs(place.numbers[0]) > 180 or abs(place.numbers[1]) > 90):
        longitude, latitude = place.numbers
        offer = f" Write it as: {form}" * bool(place.line)
        raise fault(place, f"Latitude {latitude:g}, longitude {longitude:g} is not a place on Earth.{offer}")
    try:
        if place.name == "box":
            view_of(place, catalogue)
        elif place.name == "answer":
            features_of(place, catalogue)
    except (InputError, QueryError) as error:
        raise (absence if isinstance(error, MissingDataError) else fault)(place, str(error)) from error


def _layer(origin: n.Origin, catalogue: Catalogue, lets: list[str], *, may_be_hidden: bool = False) -> MapLayer:
    layer = catalogue.snapshot.find(origin.name)
    if layer is None:
        names = [each.name for each in catalogue.snapshot.layers]
        offer = did_you_mean(origin.name, [*names, *lets])
        raise absence(
            origin,
            f"There is no layer {quoted(origin.name)} on the map.{offer} Its layers are: {', '.join(names) or 'none'}.",
        )
    if layer.problem:
        raise absence(origin, f"The layer {layer.name} has no data. {layer.problem}")
    if not (layer.visible or may_be_hidden):
        raise HiddenLayerError(layer.name)
    return layer
