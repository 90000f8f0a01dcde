"""What kind of value an expression has, and the choice of one link among a span's."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from mapchat.geo.column import Column
from mapchat.language import meaning as m
from mapchat.language.linking.schema_words import is_intensive, is_key, is_years
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scene import Scene
from mapchat.language.search import charge, given, pick, require
from mapchat.language.trees import RATIOS, Through, call, number, statistic
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.project.map_layer import MapLayer

_KINDS = {
    "area": "m2",
    "year": "year",
    "day": "date",
    **dict.fromkeys(("length", "distance"), "m"),
    **dict.fromkeys(("percent", "percent_change", "share", "share_of", "coverage"), "%"),
    **dict.fromkeys(("label", "quarter", "month", "month_name", "weekday", "hour"), "text"),
    **dict.fromkeys(("count", "count_distinct", "/", "*"), "number"),
}


class Value(NamedTuple):
    expression: n.Expression
    kind: str  # "number", "year", "date", "text", "flag", "m", "m2", "s" or "%"
    column: Column | None = None  # if it is a field as it is stored

    @property
    def is_ordered(self) -> bool:
        return self.kind not in ("text", "flag")

    @property
    def is_amount(self) -> bool:
        return self.kind in ("number", "m", "m2", "s")

    @property
    def adds_up(self) -> bool:
        if self.column is not None:
            return self.kind == "number" and not (is_key(self.column) or is_intensive(self.column.name))
        return self.is_amount and not is_call(self.expression, "/", "*", "distance", "mean", "median")


def value_of(scene: Scene, expression: n.Expression, layer: MapLayer | None) -> Value:
    match expression:
        case n.Name(name) if layer and name in layer.columns:
            return Value(expression, kind_of(layer.columns[name]), layer.columns[name])
        case Through(_, value):
            inner = value_of(scene, value or call("label"), scene.layer_of(expression.table))
            return inner._replace(expression=expression)
        case n.Call(function) if function in _KINDS:
            return Value(expression, _KINDS[function])
        case n.Call("-", (first, _)) if value_of(scene, first, layer).kind == "date":
            return Value(expression, "s")
        case n.Call(function, (*_, last)) if function in (*RATIOS, "apportioned") or statistic(expression):
            related = related_of(expression)
            inner_layer = scene.layer_of(related.table) if related else layer
            measured = expression.arguments[-2] if function == "percentile" else last
            return Value(expression, value_of(scene, measured, inner_layer).kind)
    return Value(expression, "number")


def kind_of(column: Column) -> str:
    if column.dates is not None:
        return "date"
    if column.numbers is not None:
        return "year" if is_years(column) else "number"
    return "flag" if column.type == "boolean" else "text"


def statistic_of(stat: m.Stat, value: Value | None) -> n.Call:
    """The value has to be of a kind that has the statistic."""
    function = stat.function
    if value is None or function == "count":
        return given(call(function) if value is None and function == "count" else None)
    if function != "count_distinct":
        require(value.is_ordered and not (value.kind in ("date", "year") and function == "sum"))
        require(value.kind != "date" or function in ("min", "max", "median"))  # a "mean time" is a duration
        require(function in ("min", "max") or not (value.column is not None and value.column.is_identifier))
    return call(function, value.expression, *([] if stat.rank is None else [number(stat.rank)]))


def chosen(links: m.Links, among: Iterable[Link]) -> Link:
    """One of some of a span's links, at the cost of passing over any better one."""
    link = pick(among)
    charge("link.doubt", links[0].score - link.score, link)
    charge("link.unsure", link.is_unsure, link)
    charge("link.hidden", not link.layer.visible)
    return link


def narrowed_to(links: m.Links, keeps: Callable[[Link], object]) -> m.Links:
    found = tuple(filter(keeps, links))
    require(found)
    charge("link.doubt", links[0].score - found[0].score)
    return found


def field_links(scene: Scene, noun: str) -> m.Links:
    """The fields of any layer that the noun could name, the likeliest first."""
    links = (link for vocabulary in scene.vocabularies.values() for link in vocabulary.as_field(tuple(noun.split())))
    return scene.remembered(("fields", noun), lambda: tuple(sorted(links, key=lambda link: -link.score)))
