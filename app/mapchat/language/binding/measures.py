"""A measure as an expression on one layer: a value of each feature, or a figure of them all."""

from dataclasses import replace

import numpy as np

from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.geo.text import name_words, singular
from mapchat.language import meaning as m
from mapchat.language.binding import conditions, sets
from mapchat.language.binding.paths import Path, alias_of, describes, path
from mapchat.language.binding.values import chosen, field_links, kind_of, statistic_of, value_of
from mapchat.language.lexicon import EVENT, Adjective, lexicon
from mapchat.language.linking.schema_words import (
    divisors_of,
    extreme_in,
    figure_beside,
    has_hours,
    holds_times,
    is_listed,
    is_unit,
    likeness,
    unit_in,
    words_in_name,
    year_in,
)
from mapchat.language.queries.writing import ground
from mapchat.language.scene import Scene
from mapchat.language.search import charge, expect, explore, given, maybe, pick, require, searched
from mapchat.language.trees import (
    COUNT,
    SIZES,
    Through,
    call,
    conditions_of,
    fields_in,
    is_figure,
    joined,
    negated,
    number,
    restricted,
    tables_in,
    total,
    unlisted,
)
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.units import UNITS
from mapchat.project.map_layer import MapLayer

_MOST_GUESSES = 5
_DATES_COMPARED = 5_000


@searched
def bound(scene: Scene, measure: m.Measure, layer: MapLayer) -> n.Expression:
    match measure:
        case m.Field(links):
            return _field(scene, links, layer)
        case m.Shape():
            return _shape(measure, layer)
        case m.Quality(adjective):
            if adjective.nouns == EVENT:
                return time_of(scene, layer)
            return _newness(scene, layer) if adjective.nouns[:1] == ("time",) else _quality(scene, adjective, layer)
        case m.Period(function, of):
            date = value_of(scene, bound(scene, of, layer) if of else time_of(scene, layer), layer)
            require(date.kind == "date" or date.kind == function == "year")
            require(function != "hour" or date.column is None or has_hours(date.column))
            charge("rule.rare", date.kind == "date" and not of and function in map(str.casefold, layer.columns))
            return call(function, date.expression) if date.kind == "date" else date.expression
        case m.Distance(to):
            things = to or scene.anchor()
            require(Kind.NONE not in (m.shape_of(layer), things.kind) and not things.reach)
            charge("attach.anchor", things.is_placed)
            is_any = things.is_nearest and things.is_single  # "the nearest library"
            return call("distance", sets.table(scene, replace(things, rank=None) if is_any else things))
        case m.Figure():
            return _figure(scene, measure, layer)
        case m.Of(inner, things):
            return _of(scene, inner, things, layer)
        case m.Formula(right=None) if layer not in (layers := m.layers_of(measure)) and layers:
            return _of(scene, measure, m.Things(pick(layers[:2])), layer)
        case m.Formula():
            return formula(scene, measure, bound(scene, given(measure.left), layer), layer)
        case m.Change(m.Field(links)) if layer not in m.layers_of(measure) and year_in(links[0].field):
            change = _of(scene, replace(measure, is_fall=False), m.Things(links[0].layer), layer)
            return call("inverse", change) if measure.is_fall else change
        case m.Change():
            return _change(scene, measure, layer)
        case m.Share():
            return _share(scene, measure, layer)


def compared_by(scene: Scene, measure: m.Measure, layer: MapLayer) -> n.Expression:
    """A text field that is itself a superlative, such as TALLEST_TREE, ranks by the figure beside it."""
    value = value_of(scene, bound(scene, measure, layer), layer)
    column = value.column
    figure = figure_beside(column, layer.columns.values()) if column and extreme_in(column.name) else None
    return n.Name(figure.name) if figure else value.expression


def _field(scene: Scene, links: m.Links, layer: MapLayer) -> n.Expression:
    own = [link for link in links if link.layer is layer]
    own = [*{_without_year(link.field): link for link in reversed(own)}.values()][::-1]  # the likeliest year of each
    own.sort(key=lambda link: -link.score)
    lifts = not own or own[0].score < links[0].score - 0.15
    link = chosen(links, own + [k for k in links[:4] if lifts and k.layer is not layer and k.score > 0.75])
    if link.layer is layer:
        return n.Name(link.field)
    last = scene.previous and scene.previous.plan
    is_joined = last and scene.layer_of(last) is layer and link.layer in map(scene.layer_of, tables_in(last))
    charge("bind.lift", 0.3 if is_joined or describes(scene, link.layer, layer) else 1, link.layer)
    charge(
        "bind.not_census", "population" in words_in_name(link.field) and not is_listed(link.layer.name, "census_units")
    )
    return _lifted(scene, n.Name(link.field), m.Things(link.layer), layer)


def related(scene: Scene, things: m.Things, layer: MapLayer) -> tuple[Path, n.Pipeline]:
    """How each of the layer's features has some of the things, and their table."""
    way = path(scene, layer, things.layer, things.reach or m.Relation("any"))
    return way, sets.table(scene, replace(things, reach=None))


def _lifted(scene: Scene, expression: n.Expression | None, things: m.Things, layer: MapLayer) -> n.Expression:
    """Another layer's value: that of the one row that each has, or else the total over its rows."""
    way, table = related(scene, things, layer)
    value = expression and value_of(scene, expression, things.layer)
    if way.ends_in_one and (way.keys or not (value and value.adds_up)) and not (expression and is_figure(expression)):
        return way.through(scene, table, expression)
    require(
        value
        and (value.adds_up or is_figure(value.expression) or is_call(expression, "percent"))
        and way.kind != "containing"
    )
    return way.over(scene, table, total(given(expression)))


def _of(scene: Scene, measure: m.Measure | None, things: m.Things, layer: MapLayer) -> n.Expression:
    value = call("distance") if measure == m.Distance() else bound(scene, measure, things.own) if measure else None
    require(not (value and (related_of(value) or isinstance(value, Through))))
    if things.is_nearest and things.rank:
        table = sets.table(scene, replace(things, rank=None, size=None))
        count = things.rank.count or things.size or 1
        return Through(n.Nearest(table, count, alias=alias_of(scene, things.own, "nearest_")), value)
    require(things.is_bare if things.layer is layer else not things.is_single)
    charge("bind.lift", 0.4 * (things.layer is not layer and value is not None))
    return given(value) if things.layer is layer else _lifted(scene, value, things, layer)


def _shape(measure: m.Shape, layer: MapLayer) -> n.Expression:
    shape, function = m.shape_of(layer), measure.function
    needed = {"area": Kind.POLYGON, "perimeter": Kind.POLYGON, "length": Kind.LINE}.get(function)
    if function == "label" or (shape == needed if needed else shape != Kind.NONE):
        return call("length" if function == "perimeter" else function)
    charge("rule.loose")
    if measure == m.Shape("length") and explore(_duration, layer):
        return _duration(layer)
    stored = [each for each in layer.figures if measure.unit and unit_in(each) == measure.unit]
    return n.Name(pick(stored or _in_units_of(layer, "m2") * (measure == m.Shape("area"))).name)


def _in_units_of(layer: MapLayer, base: str) -> list[Column]:
    """Its fields of amounts in such a unit, and not of rates per one."""
    found = [each for each in layer.figures if unit_in(each) and UNITS[unit_in(each)].base == base]
    return [each for each in found if not (is_listed(each.name, "intensive") or "per" in name_words(each.name))]


def _quality(scene: Scene, adjective: Adjective, layer: MapLayer) -> n.Expression:
    shape, nouns = m.shape_of(layer), adjective.nouns
    if nouns[:1] in (("size",), ("length",)) and shape == Kind.LINE:
        return call("length")
    if nouns[:1] == ("size",):
        if shape == Kind.POLYGON:
            return call("area")
        if areas := _in_units_of(layer, "m2"):
            return n.Name(pick(areas).name)
        nouns = (*(noun for (noun,) in lexicon().lists["size_fields"]), "area")
    if explore(_measured, scene, nouns, layer):
        found = _measured(scene, nouns, layer)
        charge("bind.guess", bool(adjective.word), (adjective, found))
        return found
    if nouns == ("speed",) and explore(_measured, scene, ("duration",), layer):
        return call("inverse", _measured(scene, ("duration",), layer))
    if nouns[:1] in (("length",), ("speed",)) and explore(_duration, layer):
        return _duration(layer) if nouns[0] == "length" else call("inverse", _duration(layer))
    if nouns[:1] == ("density",) and (people := field_links(scene, "population")):
        return bound(scene, m.Formula("/", m.Field(people), m.Shape("area")), layer)
    amounts = [each for each in layer.figures if kind_of(each) == "number" and not each.is_identifier]
    amounts = [each for each in amounts if words_in_name(each.name).isdisjoint(("latitude", "longitude"))]
    amounts.sort(key=lambda each: (is_listed(each.name, "place_fields"), not is_listed(each.name, "size_fields")))
    found = n.Name(pick(amounts[:_MOST_GUESSES]).name)
    charge("bind.guess", 1.2, (adjective, found))
    return found


def _measured(scene: Scene, nouns: tuple[str, ...], layer: MapLayer) -> n.Expression:
    """The field that one of the nouns names. Only a polygon's people may come from another layer."""
    noun = pick(nouns)
    lifts = noun == "population" and m.shape_of(layer) == Kind.POLYGON
    links = [k for k in field_links(scene, noun) if k.column.numbers is not None and not k.is_unsure]
    links = [k for k in links if not ("rating" in nouns and any(map(is_unit, name_words(k.field))))]  # as RATED_KW has
    require(links := [link for link in links if lifts or link.layer is layer])
    charge("bind.concept", min(nouns.index(noun), 3))
    charge("link.doubt", 1 - links[0].score)
    return _field(scene, tuple(links), layer)


def time_of(scene: Scene, layer: MapLayer) -> n.Name:
    """One of its dates or years: one that was spoken of, or that says when a thing began, or else a date."""
    times = [each for each in layer.columns.values() if holds_times(each) and not is_listed(each.name, "bookkeeping")]
    plan = scene.previous and scene.previous.plan
    tests = conditions_of(plan.steps) if plan else ()
    before = {name for test in tests if not is_call(test, "is null") for name in fields_in(test)}
    if any(each.name in before for each in times) and scene.mentioned.isdisjoint(times):
        times = [each for each in times if each.name in before]  # a follow-up stays with the same time
    oddness = {
        each: 2 * (not is_listed(each.name, "beginnings"))
        + 2 * ("last" in name_words(each.name))
        + (each.dates is None)
        + any(_is_always_later(each, other) for other in times)
        - 3 * (not scene.vocabularies[layer].own_words.isdisjoint(words_in_name(each.name)))
        - 5 * (each in scene.mentioned)
        for each in times
    }
    column = pick(times)
    charge("bind.concept", oddness[column] - min(oddness.values()))
    return n.Name(column.name)


def _is_always_later(end: Column, start: Column) -> bool:
    if end.dates is None or start.dates is None or end is start:
        return False
    ends, starts = (np.asarray(each.dates)[:_DATES_COMPARED] for each in (end, start))
    return bool((ends > starts).any() and not (ends < starts).any())


def _duration(layer: MapLayer) -> n.Expression:
    """From the one date that each row starts on to the one that it ends on."""
    dates = [each for each in layer.columns.values() if each.dates is not None]
    require(len(dates) == 2)
    start, end = pick(pair for pair in (dates, dates[::-1]) if _is_always_later(*pair[::-1]))
    charge("note", about=f"That was measured from {start.name} to {end.name}.")
    return call("-", n.Name(end.name), n.Name(start.name))


def _newness(scene: Scene, layer: MapLayer) -> n.Expression:
    """By its own age if it has one, and otherwise by a time or by another's age, such as VICTIM_AGE."""
    ages = [each for each in layer.figures if "age" in words_in_name(each.name)]
    own = [link.column for link in field_links(scene, "age") if link.column in ages and link.score > 0.85]
    own += [each for each in ages if words_in_name(each.name).issubset(("age", "yr", "yrs", "year", "month"))]
    is_dated = any(holds_times(each) for each in layer.columns.values() if each in scene.mentioned)
    if maybe(ages):
        column = pick(own or ages)
        charge("bind.concept", 3 * (not own or is_dated))
        return call("inverse", n.Name(column.name))
    charge("bind.concept", 3 * bool(own and not is_dated))
    return time_of(scene, layer)


def _figure(scene: Scene, figure: m.Figure, layer: MapLayer) -> n.Expression:
    """Over the layer's own features or, for each of them, over the things that it has."""
    things = figure.things or m.Things(pick(dict.fromkeys([layer, *m.layers_of(figure.measure)[:3]])))
    if things.layer is not layer or things.reach:
        require(not things.joint)
        charge("bind.lift", not figure.things)
        way, table = related(scene, things, layer)
        require(way.kind != "containing" or (things.kind == Kind.POLYGON and figure.stat == m.COUNT))
        charge("rule.rare", way.ends_in_one and way.kind == "matching")  # a statistic of one row
        return way.over(scene, table, bound(scene, replace(figure, things=None), things.own))
    tests = conditions_of(things.steps)
    require(len(tests) == len(things.steps) and not (things.rank or things.others or things.scopes))
    found = _statistic(scene, figure, layer)
    return restricted(found, joined("and", tests)) if tests else found


def _statistic(scene: Scene, figure: m.Figure, layer: MapLayer) -> n.Expression:
    stat, measure, nouns = figure.stat, figure.measure, scene.vocabularies[layer].own_words
    if measure is None:
        for column in layer.figures:  # where each row says how many of the things it stands for, a count is their total
            said = [word for word in name_words(column.name) if word not in ("total", "count", "num")]
            if stat == m.COUNT and len(said) == 1 and singular(said[0]) in nouns - {*said} and not column.is_identifier:
                return call("sum", n.Name(column.name))
            if stat == m.COUNT and name_words(column.name) == ["count"]:
                charge("note", about=f"These are numbers of rows. For the field, ask for “the sum of {column.name}”.")
        return statistic_of(stat, None)
    value = value_of(scene, bound(scene, measure, layer), layer)
    if stat == m.SUM and (isinstance(measure, m.Formula | m.Change) or is_figure(value.expression)):
        return total(value.expression)
    require(not is_figure(value.expression))
    if (inverse := is_call(value.expression, "inverse")) and stat.function in ("mean", "median"):
        return call("inverse", statistic_of(stat, value_of(scene, inverse.arguments[0], layer)))
    stat = said_with(measure) or stat if stat == m.SUM else stat
    charge("plan.unnamed", stat == m.SUM and not value.adds_up)
    charge("plan.second_set", isinstance(measure, m.Field) and related_of(value.expression) and stat != m.SUM)
    return statistic_of(stat, value)


def said_with(measure: m.Measure) -> m.Stat | None:
    """The statistic that starts the words which name a field, as in "average rent" for AVG_RENT."""
    said = measure.links[0].said if isinstance(measure, m.Field) else ()
    function = lexicon().tags(*said[:1]).get("stat") if len(said) > 1 else None
    return m.SUM if said[:2] == ("number", "of") else m.Stat(function) if function in ("mean", "sum") else None


def formula(scene: Scene, asked: m.Formula, left: n.Expression, layer: MapLayer) -> n.Expression:
    """With its left side bound already. If either side is a figure of all the features, both are."""
    if asked.operator == "running_sum":
        return call(asked.operator, total(left))
    right = bound(scene, asked.right, layer) if asked.right else _whole_of(left, layer)
    top, bottom = value_of(scene, left, layer), value_of(scene, right, layer)
    is_period = asked.operator == "-" and top.kind == bottom.kind == "date"
    require((is_period or (top.is_amount and bottom.is_amount)) and left != right)
    if asked.operator == "weighted":
        # A row with no value must add no weight either.
        weights = call("sum", right, where=negated(call("is null", left)))
        return call("/", call("sum", call("*", left, right)), weights)
    require(not (asked.operator == "percent" and _is_larger(asked.left, asked.right)))
    require(not (top.column and unit_of(asked.right) in divisors_of(top.column)))  # it is per that already
    require(asked.operator != "/" or not (is_call(left, "/") and right in SIZES and right in n.walk(left)))
    if is_call(left, "mean") and right == COUNT:  # a mean is per row already
        return left
    if is_figure(left) or is_figure(right):
        left, right = total(left), total(right)
    if asked.operator != "/":
        return given(call(asked.operator, left, right) if top.kind == bottom.kind else None)
    rate = call("/", _in_unit(left, top.kind, unit_of(asked.left)), _in_unit(right, bottom.kind, unit_of(asked.right)))
    return rate if asked.times == 1 else call("*", rate, number(asked.times))


def _is_larger(part: m.Measure | None, whole: m.Measure | None) -> bool:
    """Whether one field of a layer is so much more than another that it cannot be a share of it."""
    if not (isinstance(part, m.Field) and isinstance(whole, m.Field) and part.links[0].layer is whole.links[0].layer):
        return False
    most = [(each.links[0].column.value_range or (0, 0))[1] for each in (part, whole)]
    return most[0] > 1.5 * most[1]


def _whole_of(part: n.Expression, layer: MapLayer) -> n.Expression:
    """The field that a field is a share of: HOUSEHOLDS for NO_CAR_HOUSEHOLDS, or else the population."""
    said = words_in_name(given(part.name if isinstance(part, n.Name) else None))
    words = {
        each: {w for w in map(singular, name_words(each.name)) if not lexicon().has("neutral", w)}
        for each in layer.figures
    }
    named = [
        each
        for each, own in words.items()
        if n.Name(each.name) != part
        and all(word.isdigit() or any(likeness(it, word, False, True) > 0.85 for it in said) for word in own)
    ]
    charge("link.joined" if named else "rule.rare")
    others = named or [each for each in layer.figures if "population" in words_in_name(each.name)]
    others = [each for each in others if _without_year(each.name) != _without_year(expect(part, n.Name).name)]
    return n.Name(pick(others).name)


def _without_year(name: str) -> str:
    return name.replace(str(year_in(name)), "")


def _in_unit(value: n.Expression, kind: str, unit: str) -> n.Expression:
    """A length or an area as a plain number of the unit that was asked for."""
    unit = unit if unit and UNITS[unit].base == kind else f"k{kind}"
    return call("/", value, n.Quantity(1, unit)) if kind in ("m", "m2") else value


def unit_of(measure: object) -> str:
    """The unit that names it, as in "miles of road"."""
    inner = getattr(measure, "measure", None)
    return measure.unit if isinstance(measure, m.Shape | m.Distance) else unit_of(inner) if inner else ""


def shape_in(unit: str) -> m.Shape:
    return m.Shape("length" if UNITS[unit].base == "m" else "area", unit)


def _change(scene: Scene, change: m.Change, layer: MapLayer) -> n.Expression:
    """With no measure it is that of a pair of yearly fields, or of the number of features."""
    function, measure = "percent_change" if change.in_percent else "change", change.measure
    if maybe(not change.ends and not m.links_in(measure)):  # from each period to the one before
        value = bound(scene, measure or m.Figure(m.COUNT), layer)
        charge("rule.loose")
        return call(function, call("previous", value), value)
    if maybe(change.ends and not (measure and any(year_in(link.field) for link in m.links_in(measure)))):
        figure = measure if isinstance(measure, m.Figure) else m.Figure(m.SUM if measure else m.COUNT, measure)
        things = (
            figure.things
            or getattr(figure.measure, "things", None)
            or m.Things(pick(m.layers_of(measure)[:2] or [layer]))
        )
        figure = replace(figure, measure=figure.measure.measure) if isinstance(figure.measure, m.Of) else figure
        tests = [conditions.bound(scene, m.Compare(None, m.Limit("=", (end,))), things.own) for end in change.ends]
        value = bound(scene, replace(figure, things=things if things.layer is layer else None), things.own)
        found: n.Expression = call(function, *(restricted(value, test) for test in tests))
        if things.layer is not layer:
            way, table = related(scene, things, layer)
            found = way.over(scene, table, found)
    else:
        stat = measure.stat if isinstance(measure, m.Figure) else None
        pair = _yearly_pair(scene, change, layer)
        found = call(function, *(statistic_of(stat, value_of(scene, each, layer)) if stat else each for each in pair))
    return call("inverse", found) if change.is_fall else found


def _yearly_pair(scene: Scene, change: m.Change, layer: MapLayer) -> tuple[n.Name, n.Name]:
    """The earlier and the later of two fields that differ only in their year."""
    columns = [k.column for k in m.links_in(change.measure) if k.layer is layer] if change.measure else layer.figures
    years = {getattr(end, "amount", None) for end in change.ends}
    series: dict[str, list[str]] = {}
    for name in sorted(each.name for each in columns if each.numbers is not None):
        if (year := year_in(name)) and (not years or year in years):
            series.setdefault(_without_year(name), []).append(name)
    first, *_, last = map(n.Name, pick(each for each in series.values() if len(each) > 1))
    is_known = scene.previous and scene.previous.plan and first in n.walk(scene.previous.plan)
    charge("rule.implied_field", not (change.measure or is_known))
    return first, last


def _share(scene: Scene, share: m.Share, layer: MapLayer) -> n.Expression:
    if share.measure is None:
        require(m.shape_of(layer) >= Kind.LINE)
        cut = given(ground(scene, unlisted(conditions.bound(scene, given(share.condition), layer))))
        covered = call("coverage", cut.region)
        return covered if isinstance(cut, n.Clip) else call("percent", call("-", number(100), covered), number(100))
    things = next(iter(m.things_in(share.measure)), None)
    if things and things.layer is not layer and share.condition:
        way, table = related(scene, things, layer)
        inner = m.Figure(m.COUNT) if m.is_count(share.measure) else getattr(share.measure, "measure", None)
        return way.over(scene, table, bound(scene, replace(share, measure=given(inner)), things.own))
    amount = bound(scene, share.measure, layer)
    require(value_of(scene, amount, layer).adds_up or amount == COUNT)
    if share.condition is None:
        return call("share", amount)
    whole, test = total(amount), conditions.bound(scene, share.condition, layer)
    require(isinstance(whole, n.Call) and whole.function in ("count", "sum") and not (whole.where or is_figure(test)))
    return call("share_of", *getattr(whole, "arguments", ()), where=test)


def is_extreme(measure: m.Measure) -> Adjective | None:
    """The superlative that a field's name starts with."""
    return extreme_in(measure.links[0].field) if isinstance(measure, m.Field) else None
