"""A set of features as a pipeline."""

from collections.abc import Collection
from dataclasses import replace

from mapchat import wordnet
from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.geo.text import name_words, singular
from mapchat.language import meaning as m
from mapchat.language.binding import measures
from mapchat.language.binding.values import value_of
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.schema_words import is_listed, is_money, words_in_name
from mapchat.language.queries.query import Order, Query
from mapchat.language.queries.writing import rows_of
from mapchat.language.scene import Scene
from mapchat.language.search import charge, given, pick, require, searched
from mapchat.language.trees import VIEW, Through, call, conditions_of, is_figure, relation_in
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.subject import Subject
from mapchat.project.map_layer import MapLayer

DURATIONS = frozenset({"time", "minute", "duration", "day", "hour"})  # words in the name of one


@searched
def table(scene: Scene, things: m.Things) -> n.Pipeline:
    """Of what is only measured against. A ranking covers the view even so, except a ranking by nearness."""
    return rows_of(query(scene, things, things.rank is not None))


def query(scene: Scene, things: m.Things, viewed: bool = True) -> Query:
    """The view limits a question's subject, unless that is one particular feature."""
    if things.layer is None:
        return Query(n.Pipeline(n.Source(things.scopes[0]), things.steps))
    rank = things.rank and replace(things.rank, count=things.rank.count or things.size)
    is_nearest = rank and isinstance(rank.measure, m.Distance) and not (rank.descending or rank.sorts)
    parts = [_picked(scene, part, viewed and not (is_nearest or things.is_whole)) for part in things.parts]
    if things.others and all(
        part.is_referent and not part.steps and part.scopes == things.scopes for part in things.parts
    ):
        parts = [n.Pipeline(n.Source(things.scopes[0], things.scopes[1:]))]  # which keeps the order shown
    order = order_of(scene, rank, things.layer) if rank else None
    require(not (order and is_figure(order.key)))
    return Query(parts[0].then(*map(n.Union, parts[1:])), order=order)


def _picked(scene: Scene, things: m.Things, viewed: bool) -> n.Pipeline:
    is_free = things.scopes or things.name or things.kind == Kind.NONE or is_looked_up(things.steps)
    return n.Pipeline(scene.source(things.own, *things.scopes, *[VIEW] * (viewed and not is_free)), things.steps)


def is_looked_up(steps: tuple[n.Step, ...]) -> bool:
    """Whether they pick the polygon that one particular feature lies in."""
    related = relation_in(tests[0], "inside") if len(tests := conditions_of(steps)) == 1 else None
    return bool(related and (is_named(related.table) or any(isinstance(each, n.Take) for each in related.table.steps)))


def is_named(rows: n.Pipeline) -> bool:
    """Whether it is one particular feature or place, or particular features."""
    subject = Subject.of(rows)
    return bool(subject.name or {"pin", "point", "selection", "answer"} & {*subject.scopes})


def order_of(scene: Scene, rank: m.Rank, layer: MapLayer, key: n.Expression | None = None) -> Order:
    """`key` is what to rank by, where that is known already."""
    value = value_of(scene, key or measures.compared_by(scene, given(rank.measure), layer), layer)
    require(value.is_ordered or ((rank.sorts or rank.descending is None) and not rank.quality))
    require(not (isinstance(rank.measure, m.Period) and rank.quality == "length"))  # "longest, in days" is no date
    require(not (key and rank.quality == "size" and is_call(key, "distance")))  # the largest is not the farthest
    inverse = is_call(value.expression, "inverse")
    is_descending = value.is_ordered and value.kind != "date" and (rank.is_ranking or not rank.sorts)
    is_turned = bool(inverse)
    if not (inverse or (isinstance(rank.measure, m.Quality) and key is None)):
        said = (word for link in m.links_in(rank.measure)[:1] for word in link.said)
        name = _measured_in(value.expression) or layer.name
        words = {*said, *name_words(name), *words_in_name(name) - {"cost"}}  # which any currency implies
        require(rank.quality != "cost" or _could_be_a_cost(scene, name))
        require(rank.quality != "time" or not any(is_money(each) for each in _columns_called(scene, name)))
        is_turned = is_reversed(rank, words, value.kind in ("date", "year"), value.kind == "s")
    descending = is_descending if rank.descending is None else rank.descending != is_turned
    count = rank.count or (None if rank.sorts else 1)
    then = tuple(n.SortKey(measures.bound(scene, each, layer), is_down) for each, is_down in rank.then)
    require(not any(is_figure(each.value) for each in then) and not (then and is_figure(value.expression)))
    return Order(inverse.arguments[0] if inverse else value.expression, descending, count, rank.skip, then=then)


def _columns_called(scene: Scene, name: str) -> list[Column]:
    return [layer.columns[name] for layer in scene.vocabularies if name in layer.columns]


def _could_be_a_cost(scene: Scene, name: str) -> bool:
    """A field that is no sum of money could, if the data has none that is."""
    columns, is_priced = (
        _columns_called(scene, name),
        any(is_money(it) for each in scene.vocabularies for it in each.figures),
    )
    return (
        not (columns and is_priced)
        or any(map(is_money, columns))
        or is_listed(name, "intensive")
        or "per" in name_words(name)
    )


def _measured_in(value: n.Node) -> str:
    """The field that it is mainly about, as a rate is about what it divides, or else the layer that it counts."""
    match value:
        case n.Name(name):
            return name
        case Through(_, n.Expression() as inner):
            return _measured_in(inner)
        case n.Call("coverage", (n.Pipeline() as region,)):
            return f"coverage {region.source.origin.name}"
        case n.Call("count" | "share_of", _, n.Expression() as part):
            return _measured_in(part)
        case n.Call(_, (n.Related(rows), *rest)):
            return _measured_in(rest[0]) if rest else rows.source.origin.name
        case n.Call(_, (first, *_)):
            return _measured_in(first)
    return ""


def is_reversed(rank: m.Rank, words: Collection[str], is_time: bool = False, is_duration: bool = False) -> bool:
    """Whether more of its quality is less of a measure with these words: the newest has the least age."""
    quality = rank.quality
    if quality == "rating":
        return _is_less_better(words, bool(rank.descending))
    is_slow = (
        quality == "speed" and (is_duration or not DURATIONS.isdisjoint(words)) and {"speed", "per"}.isdisjoint(words)
    )
    is_an_age = "age" in words or ("month" in words and not is_time)
    return is_slow or (quality == "time" and is_an_age) or (quality == "length" and is_time)


def _is_less_better(words: Collection[str], is_best: bool) -> bool:
    """Where the words do not say, it is asked, unless the best are wanted by an amount that is no price or distance."""
    is_merit, is_fault = (any(lexicon().has(kind, word) for word in words) for kind in ("merits", "faults"))
    is_fault |= any("h" in wordnet.entry(singular(word)).parts for word in words)
    if is_merit != is_fault:
        return is_fault
    if is_best and not (is_fault or any(lexicon().has("two_edged", word) for word in words)):
        charge("note", about="“Best” was taken to mean the highest.")
        return False
    is_less = pick((False, True))
    charge("doubt.direction", about="lowest" if is_less == is_best else "highest")
    return is_less


def is_among(rows: n.Pipeline) -> n.Expression:
    """Whether a row is one of the features of a table of its own layer."""
    match rows.steps:
        case (n.Named(name),):
            return call("=", call("label"), n.Literal(name))
        case (n.Filter(condition),) if not rows.source.scopes:
            return condition
    return call("in", call("row"), rows.then(n.Select((n.Item(call("row")),))))
