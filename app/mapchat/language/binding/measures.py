"""A measure as an expression on one layer's features."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import singledispatch

from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.geo.text import name_words, singular
from mapchat.language import meaning as m
from mapchat.language.binding import conditions, sets
from mapchat.language.binding.values import Sort, Value, chosen, of_column
from mapchat.language.binding.ways import Way, shape_of, ways
from mapchat.language.lexicon import Adjective, lexicon
from mapchat.language.linking.schema_words import holds_times, is_listed, unit_in, words_in_name
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scene import Scene
from mapchat.language.scoring import Feature, Option, cheapest, option
from mapchat.language.trees import SIZES, call, number
from mapchat.language.wordnet import base
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.nouns import singular_noun
from mapchat.plan.units import UNITS
from mapchat.project.map_layer import MapLayer

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_MOST_GUESSES = 5


def bound(scene: Scene, measure: m.Measure, layer: MapLayer) -> list[Option[Value]]:
    return scene.remembered(("measure", measure, layer), lambda: cheapest(_bound(measure, scene, layer), _MOST_GUESSES))


@singledispatch
def _bound(measure: object, scene: Scene, layer: MapLayer) -> Iterator[Option[Value]]:
    raise TypeError(measure)


@_bound.register
def _field(measure: m.Field, scene: Scene, layer: MapLayer) -> Iterator[Option[Value]]:
    links = measure.links
    own = [link for link in links if link.layer is layer]
    for link in own:
        yield Option(of_column(link.column), chosen(links, link))
    for link in links[:4] if not own or own[0].score < links[0].score - 0.15 else ():
        if link.layer is not layer and link.score > 0.75:
            for each in _lifted(scene, of_column(link.column), m.Things(link.layer), layer):
                is_people = "population" in words_in_name(link.field) and not is_listed(link.layer.name, "census_units")
                yield each.giving(each.value, chosen(links, link), "bind.lift", "bind.not_census" * is_people)


def _lifted(scene: Scene, value: Value, things: m.Things, layer: MapLayer) -> Iterator[Option[Value]]:
    """Another layer's value: that of the one row that matches, or else the total over the related rows."""
    for (way, distance, table), own in related(scene, things, layer):
        if way.is_to_one and isinstance(value.expression, n.Name) and things.layer:
            alias = _alias(things.layer)
            name = n.Name(f"{alias}.{value.expression.name}")
            yield Option(replace(value, expression=name, steps=(n.Join(way.to(table), alias),)), own)
        elif value.adds_up and way.kind != "containing" and not value.steps:
            total = call("sum", way.to(table, distance, clipped=_is_cut(value, way)), value.expression)
            yield Option(Value(total, value.kind), own)


def _alias(layer: MapLayer) -> str:
    return "_".join(name_words(singular_noun(layer).removesuffix(" feature").removesuffix(" row"))) or "other"


def free_alias(layer: MapLayer, subject: MapLayer, prefix: str = "") -> str:
    taken = {name.casefold() for name in subject.columns}
    return next(name for name in (prefix + _alias(layer), f"its_{_alias(layer)}", "other_layer") if name not in taken)


def _is_cut(value: Value, way: Way) -> bool:
    return value.expression in SIZES and way.kind in ("inside", "within")


def related(scene: Scene, things: m.Things, layer: MapLayer) -> list[Option[tuple[Way, n.Quantity | None, n.Pipeline]]]:
    """The ways in which each of the layer's features has some of the things."""
    reach = things.reach or m.Relation("any")
    distance = conditions.fixed_distance(reach.distance) if reach.distance else None
    if reach.kind == "near":
        found = (
            [option(Way("within"))] if distance and Kind.NONE not in (shape_of(layer), shape_of(things.layer)) else []
        )
    else:
        found = ways(scene, layer, things.layer, reach.kind, reach.role)
    options = sets.tables(scene, replace(things, reach=None)) if found else []
    return [way.giving((way.value, distance, table.value), table.features) for way in found for table in options]


@_bound.register
def _shape(measure: m.Shape, scene: Scene, layer: MapLayer) -> Iterator[Option[Value]]:
    shape, function = shape_of(layer), measure.function
    if function == "label":
        yield option(Value(call("label"), "text"))
    elif function in ("latitude", "longitude", "north", "south", "east", "west") and shape != Kind.NONE:
        yield option(Value(call(function), "number"))
    elif function == "area" and shape == Kind.POLYGON:
        yield option(Value(call("area"), "m2"))
    elif shape == {"length": Kind.LINE, "perimeter": Kind.POLYGON}.get(function):
        yield option(Value(call("length"), "m"))
    elif measure.unit:
        yield from (
            option(of_column(column), "rule.loose")
            for column in layer.columns.values()
            if column.numbers is not None and unit_in(column) == measure.unit
        )


@_bound.register
def _quality(measure: m.Quality, scene: Scene, layer: MapLayer) -> Iterator[Option[Value]]:
    adjective, shape = measure.adjective, shape_of(layer)
    nouns = list(adjective.nouns)
    if nouns[:1] == ["time"]:
        yield from _times(scene, layer)
        return
    if nouns[:1] in (["size"], ["length"]) and shape == Kind.LINE:
        yield from _shape(m.Shape("length"), scene, layer)
        return
    if nouns[:1] == ["size"]:
        if shape == Kind.POLYGON:
            yield from _shape(m.Shape("area"), scene, layer)
            return
        nouns = [*(noun for (noun,) in lexicon().lists["size_fields"]), "area"]
    found = False
    for rank, noun in enumerate(nouns):
        links = tuple(
            link for link in field_links(scene, noun) if link.column.numbers is not None and not link.is_unsure
        )
        lifts = noun == "population" and shape == Kind.POLYGON
        for each in _field(m.Field(links), scene, layer) if links else ():
            if each.value.column is not None or lifts:
                found = True
                own = (Feature("bind.concept", rank), Feature("link.doubt", 1 - links[0].score))
                yield each.giving(
                    each.value, own, (Feature("bind.guess", 1, (adjective, each.value)),) * bool(adjective.word)
                )
    if not found and nouns[:1] == ["density"] and (people := tuple(field_links(scene, "population"))):
        yield from _formula(m.Formula("/", m.Field(people), m.Shape("area")), scene, layer)
    elif not found:
        values = [
            of_column(column)
            for column in layer.columns.values()
            if column.numbers is not None and not column.is_identifier
        ]
        for value in [each for each in values if each.kind == "number"][:_MOST_GUESSES]:
            yield Option(value, (Feature("bind.guess", 1.2, (adjective, value)),))


def field_links(scene: Scene, noun: str) -> list[Link]:
    """The fields of any layer that the noun could name, the likeliest first."""
    links = (link for vocabulary in scene.vocabularies.values() for link in vocabulary.as_field(tuple(noun.split())))
    return scene.remembered(("fields", noun), lambda: sorted(links, key=lambda link: -link.score))


def _times(scene: Scene, layer: MapLayer) -> Iterator[Option[Value]]:
    """The layer's dates and years. A date is preferred, and then one that says when a thing began."""
    values = [
        of_column(column)
        for column in layer.columns.values()
        if holds_times(column) and not is_listed(column.name, "bookkeeping")
    ]
    for value in values:
        is_start = value.column is not None and is_listed(value.column.name, "beginnings")
        yield Option(value, (Feature("bind.concept", 2 * (not is_start) + (value.kind == "year")),))
    for column in (
        each for each in layer.columns.values() if "age" in words_in_name(each.name) and each.numbers is not None
    ):
        yield option(replace(of_column(column), is_inverse=True))


TIME = m.Quality(Adjective(("time",), more=True))


@_bound.register
def _period(measure: m.Period, scene: Scene, layer: MapLayer) -> Iterator[Option[Value]]:
    for each in bound(scene, measure.of or TIME, layer):
        value = each.value
        if value.kind == "date":
            kind: Sort = {"year": "year", "hour": "number", "day": "date"}.get(measure.function, "text")  # type: ignore[assignment]
            has_field = measure.of is None and any(name.casefold() == measure.function for name in layer.columns)
            yield each.giving(
                Value(call(measure.function, value.expression), kind, steps=value.steps), "rule.rare" * has_field
            )
        elif value.kind == "year" and measure.function == "year":
            yield each


@_bound.register
def _distance(measure: m.Distance, scene: Scene, layer: MapLayer) -> Iterator[Option[Value]]:
    anchors = [Option(measure.to)] if measure.to else scene.anchors()
    for anchor in anchors if shape_of(layer) != Kind.NONE else ():
        things = anchor.value
        if shape_of(things.layer) == Kind.NONE or things.reach:
            continue
        is_any = things.rank and things.rank == m.Rank(m.Distance(), False) and not things.size  # "the nearest library"
        for table in sets.tables(scene, replace(things, rank=None) if is_any else things):
            yield anchor.giving(
                Value(call("distance", table.value), "m"), table.features, "attach.anchor" * things.is_placed
            )


@_bound.register
def _figure(figure: m.Figure, scene: Scene, layer: MapLayer) -> Iterator[Option[Value]]:
    """For each of the layer's features, over the things that it has."""
    for things, implied in owners(figure):
        if things.layer is None or (things.layer is layer and not things.reach) or (things.each and things.others):
            continue
        stat, measure = tallied(scene, figure, things.layer)
        values = bound(scene, measure, things.layer) if measure else [Option(None)]
        for (way, distance, table), own in related(scene, things, layer):
            for value, more in values:
                statistic = statistic_of(stat, value)
                if (
                    statistic
                    and not (value and value.steps)
                    and (way.kind != "containing" or things.kind == Kind.POLYGON)
                ):
                    is_cut = bool(value and figure.stat.function == "sum" and _is_cut(value, way))
                    operands = statistic.expression.arguments if isinstance(statistic.expression, n.Call) else ()
                    expression = call(stat.function, way.to(table, distance, clipped=is_cut), *operands)
                    yield option(replace(statistic, expression=expression), implied, own, more)


def tallied(scene: Scene, figure: m.Figure, layer: MapLayer) -> tuple[m.Stat, m.Measure | None]:
    """Where each row says how many of the layer's things it stands for, a count of them is that field's total."""
    nouns = scene.vocabularies[layer].own_words
    for column in layer.columns.values() if figure.stat == m.COUNT and figure.measure is None else ():
        said = [word for word in name_words(column.name) if word not in ("total", "count", "num")]
        if len(said) == 1 and singular(said[0]) != said[0] and singular(said[0]) in nouns and of_column(column).adds_up:
            return m.Stat("sum"), m.Field((Link(layer, 1, column.name),))
    return figure.stat, figure.measure


def owners(figure: m.Figure) -> list[Option[m.Things]]:
    """The features that a figure is taken over: those that it names, or else each layer that has its field."""
    if figure.things:
        return [Option(figure.things)]
    return [option(m.Things(layer, is_implied=True), "bind.lift") for layer in layers_of(figure.measure)]


def layers_of(meaning: object) -> list[MapLayer]:
    """Those that have the fields or the values that it names, the likeliest first."""
    if links := getattr(meaning, "links", None):
        return list(dict.fromkeys(link.layer for link in links))
    parts = [getattr(meaning, name, None) for name in ("measure", "left", "right", "of", "condition")]
    return list(
        dict.fromkeys(
            layer for part in (*parts, *getattr(meaning, "conditions", ())) if part for layer in layers_of(part)
        )
    )


def statistic_of(stat: m.Stat, value: Value | None) -> Value | None:
    """None if the value is not of a kind that has that statistic."""
    function = stat.function
    if value is None:
        return Value(call("count"), "number") if function == "count" else None
    if function == "count_distinct":
        return Value(call(function, value.expression), "number", steps=value.steps)
    if function == "count" or not value.is_figure or (value.kind in ("date", "year") and function == "sum"):
        return None
    if value.column is not None and value.column.is_identifier and function not in ("min", "max"):
        return None
    rank = [number(stat.rank)] if stat.rank is not None else []
    return Value(call(function, value.expression, *rank), value.kind, steps=value.steps)


@_bound.register
def _of(measure: m.Of, scene: Scene, layer: MapLayer) -> Iterator[Option[Value]]:
    things = measure.things
    if things.layer is layer:
        yield from bound(scene, measure.measure, layer) if things.is_bare else ()
    elif things.layer and not things.is_single:
        for value in (
            each
            for each in bound(scene, measure.measure, things.layer)
            if not each.value.steps and not related_of(each.value.expression)
        ):
            yield from (each.giving(each.value, value.features) for each in _lifted(scene, value.value, things, layer))


@_bound.register
def _formula(formula: m.Formula, scene: Scene, layer: MapLayer) -> Iterator[Option[Value]]:
    if formula.left is None:
        return
    lefts = bound(scene, formula.left, layer)
    for left in (each for each in lefts if each.value.kind in ("number", "m", "m2")):
        rights = bound(scene, formula.right, layer) if formula.right else _wholes(left.value, layer)
        for right in (each for each in rights if each.value.kind in ("number", "m", "m2") and each.value != left.value):
            if value := computed(formula, left.value, right.value):
                yield left.giving(value, right.features)


def _wholes(part: Value, layer: MapLayer) -> list[Option[Value]]:
    """The fields that a field could be a share of: HOUSEHOLDS for NO_CAR_HOUSEHOLDS, or else the population."""
    said = words_in_name(part.column.name) if part.column else set()
    figures = [
        of_column(column)
        for column in layer.columns.values()
        if said and column.numbers is not None and column is not part.column
    ]
    named = [
        value
        for value in figures
        if value.column
        and {word for word in map(singular, name_words(value.column.name)) if not lexicon().has("neutral", word)} < said
    ]
    people = [value for value in figures if value.column and "population" in words_in_name(value.column.name)]
    return [Option(value) for value in named] or [option(value, "rule.rare") for value in people]


def computed(formula: m.Formula, left: Value, right: Value) -> Value | None:
    steps = tuple(dict.fromkeys((*left.steps, *right.steps)))
    if formula.operator != "/":
        function = formula.operator
        kind: Sort = "%" if function == "percent" else left.kind
        title = "percent" if kind == "%" else "difference"
        return (
            Value(call(function, left.expression, right.expression), kind, steps=steps, title=title)
            if left.kind == right.kind
            else None
        )
    top, bottom = (_in_unit(value, side) for value, side in ((left, formula.left), (right, formula.right)))
    rate = call("/", top, bottom)
    return Value(
        rate if formula.times == 1 else call("*", rate, number(formula.times)), "number", steps=steps, title="rate"
    )


def _in_unit(value: Value, measure: m.Measure | None) -> n.Expression:
    """A length or an area as a plain number of the unit that was asked for."""
    if value.kind not in ("m", "m2"):
        return value.expression
    unit = unit_of(measure)
    return call(
        "/", value.expression, n.Quantity(1, unit if unit and UNITS[unit].base == value.kind else f"k{value.kind}")
    )


def unit_of(measure: object) -> str:
    """The unit that names it, as in "miles of road"."""
    inner = getattr(measure, "measure", None)
    return measure.unit if isinstance(measure, m.Shape) else unit_of(inner) if inner else ""


def year_in(name: str) -> int | None:
    return int(found[0]) if (found := _YEAR.search(name)) else None


def yearly_pairs(scene: Scene, change: m.Change, layer: MapLayer) -> list[Option[tuple[Column, Column]]]:
    """The earlier and the later of two fields that differ only in their year."""
    links = change.measure.links if isinstance(change.measure, m.Field) else ()
    columns = [link.column for link in links if link.layer is layer] if change.measure else layer.columns.values()
    series: dict[str, list[Column]] = {}
    for column in sorted(
        (each for each in columns if each.numbers is not None and year_in(each.name)), key=lambda each: each.name
    ):
        if not change.years or year_in(column.name) in change.years:
            series.setdefault(_YEAR.sub("", column.name), []).append(column)
    plan = scene.previous.plan if scene.previous else None
    known = {node.name for node in n.walk(plan) if isinstance(node, n.Name)} if plan else set()
    return [
        option((own[0], own[-1]), "rule.implied_field" * (not change.measure and own[0].name not in known))
        for own in series.values()
        if len(own) > 1
    ]


@_bound.register
def _change(change: m.Change, scene: Scene, layer: MapLayer) -> Iterator[Option[Value]]:
    for each in yearly_pairs(scene, change, layer):
        earlier, later = (n.Name(column.name) for column in each.value)
        expression = call("percent_change", earlier, later) if change.in_percent else call("-", later, earlier)
        yield each.giving(
            Value(expression, "%" if change.in_percent else "number", title="change", is_inverse=change.is_fall)
        )


@_bound.register
def _coverage(measure: m.Coverage, scene: Scene, layer: MapLayer) -> Iterator[Option[Value]]:
    for test in conditions.bound(scene, measure.condition, layer) if shape_of(layer) >= Kind.LINE else ():
        if (cut := ground(scene, test.value.expression)) is not None:
            covered: n.Expression = call("coverage", cut.region)
            share = covered if isinstance(cut, n.Clip) else call("-", number(100), covered)
            yield test.giving(
                Value(share if isinstance(cut, n.Clip) else call("percent", share, number(100)), "%", title="percent")
            )


def ground(scene: Scene, condition: n.Expression) -> n.Clip | n.Erase | None:
    """The step that keeps just the part of a shape where a spatial condition holds."""
    negation = is_call(condition, "not")
    found = related_of(is_call(negation.arguments[0] if negation else condition, "any"))
    if found is None or found.kind in ("matching", "bordering"):
        return None
    if not found.distance and shape_of(scene.layer_of(found.table)) != Kind.POLYGON:
        return None
    region = found.table.then(n.Buffer(found.distance), n.Dissolve()) if found.distance else found.table
    return n.Erase(region) if negation else n.Clip(region)


def rank_keys(scene: Scene, measure: m.Measure, things: m.Things) -> list[Option[Value]]:
    """A text field that is itself a superlative, such as TALLEST_TREE, ranks by the figure beside it."""
    assert things.layer
    found = bound(scene, measure, things.layer)
    paired = [each.giving(figure) for each in found if (figure := figure_beside(each.value, things.layer))]
    return paired + [each for each in found if each.value.is_figure or not paired]


def extreme_in(name: str) -> Adjective | None:
    """The superlative that a field's name starts with."""
    first = next(iter(name_words(name)), "")
    return (
        lexicon().adjectives.get(base(first, "a") or "")
        if first.endswith("est") and len(name_words(name)) > 1
        else None
    )


def figure_beside(value: Value, layer: MapLayer) -> Value | None:
    """The one numeric field that starts with the same superlative as this text field."""
    if value.kind != "text" or value.column is None or not extreme_in(value.column.name):
        return None
    first = name_words(value.column.name)[0]
    figures = [
        column
        for column in layer.columns.values()
        if column.numbers is not None and name_words(column.name)[:1] == [first]
    ]
    return of_column(figures[0]) if len(figures) == 1 else None


def shape_in(unit: str) -> m.Shape:
    return m.Shape("length" if UNITS[unit].base == "m" else "area", unit)


def is_name(measure: m.Measure, layer: MapLayer) -> bool:
    label = layer.data.label_column
    return isinstance(measure, m.Field) and any(link.layer is layer and link.column is label for link in measure.links)


def is_plural(scene: Scene, measure: m.Measure) -> bool:
    """Whether a field was named in the plural, though its own name is singular."""
    if not isinstance(measure, m.Field):
        return False
    link = measure.links[0]
    said = scene.question[slice(*link.span)].lower().split()[-1:]
    return any(singular(word) != word and word not in name_words(link.field) and word.endswith("s") for word in said)


def words_of_fields(meaning: object, layer: MapLayer) -> set[str]:
    """The words in the names of the layer's fields that it is about."""
    links = getattr(getattr(meaning, "measure", None) or meaning, "links", ())
    return {word for link in links if link.layer is layer for word in words_in_name(link.field)}


def is_an_average(scene: Scene, field: m.Field) -> bool:
    """Whether the words that name it start with "average", which then asks for its mean."""
    first, *rest = scene.question[slice(*field.links[0].span)].lower().split() or [""]
    return bool(rest) and first in ("average", "avg", "mean")
