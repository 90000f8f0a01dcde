"""A condition as a test of one layer's features."""

from dataclasses import replace

from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding import limits, measures, sets
from mapchat.language.binding.paths import describes, is_unique, path
from mapchat.language.binding.values import chosen, value_of
from mapchat.language.linking.schema_words import is_listed
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scene import Scene
from mapchat.language.search import charge, explore, given, pick, require, searched
from mapchat.language.trees import (
    COUNT,
    Through,
    are_same_rows,
    call,
    conditions_of,
    equated,
    fields_in,
    is_figure,
    joined,
    negated,
    number,
    one_of,
    own_parts,
    relation_in,
    sides_of,
    statistic,
    tables_in,
)
from mapchat.plan import nodes as n
from mapchat.plan.functions import related_of
from mapchat.project.map_layer import MapLayer

_DIRECTIONS = ("north_of", "south_of", "east_of", "west_of")


@searched
def bound(scene: Scene, condition: m.Condition, layer: MapLayer) -> n.Expression:
    match condition:
        case m.Equals(links) if any(link.layer is layer for link in links):
            return _equals(condition, layer)
        case m.Has(links) | m.Not(m.Has(links)) if any(link.layer is layer for link in links):
            column = chosen(links, (link for link in links if link.layer is layer)).column
            return _has(column) if isinstance(condition, m.Has) else _lacks(column)
        case m.Equals() | m.Has():
            return lifted(scene, condition, layer)
        case m.Via(role, inner):
            return lifted(scene, inner, layer, role)
        case m.Blank(measure):
            return call("is null", _measure_or_name(scene, measure, layer))
        case m.Matches(operator, measure, text):
            value = value_of(scene, _measure_or_name(scene, measure, layer), layer)
            is_stored = value.column is not None or isinstance(value.expression, Through)
            require(is_stored and (value.kind == "text" or operator == "starts with"))
            charge("rule.implied_field", measure is None)
            return call(operator, value.expression, n.Literal(text))
        case m.Not(m.Joined("or", parts)) if not all(isinstance(each, m.Equals | m.Relation) for each in parts):
            return joined("and", (bound(scene, m.Not(each), layer) for each in parts))  # so that one can be dropped
        case m.Not(inner):
            return negated(bound(scene, inner, layer))
        case m.Joined(operator, parts):
            return _joined(operator, [bound(scene, part, layer) for part in parts], layer)
        case m.Compare():
            return limits.bound(scene, condition, layer)
        case m.Relation():
            require(condition.things or condition.kind == "near")
            return _relation(scene, condition, condition.things or scene.anchor(), layer)


def narrowed(scene: Scene, things: m.Things, condition: m.Condition) -> m.Things:
    """The things that meet the condition. Of "anything", only the layers that can meet it are kept."""
    parts = [
        p for p in things.parts if not (things.is_implied and things.others) or explore(bound, scene, condition, p.own)
    ]
    tests = [bound(scene, condition, part.own) for part in parts]
    require(tests and not is_figure(tests[0]))
    if things.steps and not things.others and (both := _of_the_same_rows(things.steps[-1], tests[0], condition)):
        return replace(things, steps=(*things.steps[:-1], both))
    if things.steps and not isinstance(condition, m.Relation | m.Not | m.Compare):  # it is about a layer just named
        spoken = {scene.layer_of(table) for step in things.steps for table in tables_in(step)}
        charge("attach.astray", not spoken.isdisjoint(map(scene.layer_of, tables_in(tests[0]))))
    made = [with_test(part, test) for part, test in zip(parts, tests, strict=True)]
    size = made[0].size if things.rank or not things.is_referent else None
    return replace(things, layer=made[0].layer, steps=made[0].steps, others=tuple(made[1:]), size=size)


def other_side(scene: Scene, things: m.Things, other: m.Things | m.Condition | str) -> m.Things:
    """What the things are compared with: "those without" fail their last condition, and "old ones" meet another."""
    if isinstance(other, m.Things):
        return other
    last = pick(conditions_of(things.steps[-1:]))
    test = negated(last) if isinstance(other, str) else bound(scene, other, things.own)
    return replace(things, steps=(*things.steps[:-1], n.Filter(test)))


def _of_the_same_rows(step: n.Step, test: n.Expression, condition: m.Condition) -> n.Step | None:
    """Two conditions on other fields of one related table hold of the same row: "cut by Ames in 2024"."""
    old, new = relation_in(getattr(step, "condition", step), "matching", "inside"), relation_in(test)
    if not (old and new and are_same_rows(old, new) and isinstance(condition, m.Equals | m.Has | m.Compare)):
        return None
    fields = [{name for each in related.table.steps for name in fields_in(each)} for related in (old, new)]
    is_apart = fields[0] & fields[1] or not fields[1]
    return None if is_apart else n.Filter(call("any", replace(old, table=old.table.then(*new.table.steps))))


def with_test(things: m.Things, test: n.Expression) -> m.Things:
    """One condition to a step, so that a follow-up can change each alone."""
    sides = equated(test)
    key = things.own.columns.get(getattr(sides[0], "name", "")) if sides and len(sides[1]) == 1 else None
    steps = tuple(dict.fromkeys((*things.steps, *map(n.Filter, n.conjuncts(test)))))
    relative = [test for test in conditions_of(steps) if _is_relative(test)]
    if len(relative) > 1:  # each average is of the same features, and not of those that passed the other
        first = steps.index(n.Filter(relative[0]))
        rest = [step for step in steps[first:] if getattr(step, "condition", None) not in relative]
        steps = (*steps[:first], n.Filter(joined("and", relative)), *rest)
    return replace(things, steps=steps, size=1 if key and key.is_identifier and is_unique(key) else things.size)


def _is_relative(test: n.Expression) -> bool:
    return any(statistic(part) and not related_of(part) for part in own_parts(test))


def lifted(scene: Scene, condition: m.Condition, layer: MapLayer, role: m.Links = ()) -> n.Expression:
    """A condition on another layer's fields, by the key that joins the two or by what a polygon holds."""
    others = m.layers_of(condition)[:3]
    other = pick(each for each in others or scene.vocabularies if each is not layer)
    way = path(scene, layer, other, m.Relation("any", role=role))
    require(
        way.kind in ("matching", "inside", "containing") and (others or other.data.is_table or way.kind == "inside")
    )
    test = bound(scene, condition, other)
    require(fields_in(test) and not is_figure(test))
    is_place = way.kind == "containing" and isinstance(condition, m.Equals) and condition.is_place
    charge("bind.lift", (not role) * (0.3 if is_place or describes(scene, other, layer) else 1), other)
    charge("rule.rare", way.kind != "matching" and not is_place)
    rows = n.Pipeline(scene.source(other), tuple(map(n.Filter, n.conjuncts(test))))
    return _any_of([call("any", way.to(each)) for each in sides_of(rows, "versus")], "versus")


def _any_of(tests: list[n.Expression], joint: str) -> n.Expression:
    return call(joint, *tests) if len(tests) > 1 and joint in ("each", "versus") else joined(joint, tests)


def _equals(condition: m.Equals, layer: MapLayer) -> n.Expression:
    own = [link for link in condition.links if link.layer is layer]
    kinds = [link for link in own if link.score == own[0].score and is_listed(link.field, "noun_fields")]
    link = chosen(condition.links, kinds[:1] if len(kinds) > 1 else own)
    if len(kinds) > 1:  # a kind of thing that several tags have
        return joined("or", map(_holds, kinds))
    is_place = is_listed(link.field, "place_fields")
    is_apt = is_place if condition.is_place else link in kinds or is_listed(link.field, "kind_fields")
    # Of several fields that have the value, the first is meant unless another is more apt.
    charge("bind.other_field", (not is_apt and len(own) > 1) * (1 + min(own.index(link), 3)))
    charge("bind.place_field", is_place)
    return _holds(link)


def _holds(link: Link) -> n.Expression:
    return one_of(n.Name(link.field), map(n.Literal, link.values))


def _has(column: Column) -> n.Expression:
    """A yes, a count above none, or else any value."""
    name = n.Name(column.name)
    if column.type == "boolean" or column.yes_no:
        return one_of(
            name,
            map(n.Literal, (column.yes_no[0] or ["yes"]) if column.type != "boolean" and column.yes_no else [True]),
        )
    is_count = column.value_range and column.value_range[0] == 0
    require(is_count or not column.present.all())
    charge("rule.loose" if is_count else "bind.presence")
    return call(">", name, number(0)) if is_count else negated(call("is null", name))


def _lacks(column: Column) -> n.Expression:
    """A no, a count of none, or else no value."""
    name = n.Name(column.name)
    if column.type == "boolean":
        return call("=", name, n.Literal(False))
    if column.yes_no and column.yes_no[1]:
        return one_of(name, map(n.Literal, column.yes_no[1]))
    is_count = column.value_range and column.value_range[0] == 0
    is_full = column.numbers is not None and column.present.all()
    charge("bind.presence", 0.5 * (is_full and not is_count))
    return call("=", name, number(0)) if is_count or (is_full and column.type == "integer") else call("is null", name)


def _measure_or_name(scene: Scene, measure: m.Measure | None, layer: MapLayer) -> n.Expression:
    return measures.bound(scene, measure, layer) if measure else n.Name(given(layer.data.label_column).name)


def _joined(operator: str, tests: list[n.Expression], layer: MapLayer) -> n.Expression:
    """Conditions that no feature could meet together are a list: values of one field, or places of one layer."""
    require(len({*map(is_figure, tests)}) == 1)
    if operator in ("or", "versus"):
        return _any_of(tests, operator)
    sides, places = equated(joined("or", tests)), [relation_in(test, "containing") for test in tests]
    column = layer.columns.get(getattr(sides[0], "name", "")) if sides else None
    is_list = sides and not (operator == "both" and column and column.has_lists)
    is_list = is_list or (all(places) and len({place and place.table.source for place in places}) == 1)
    return _any_of(tests, "each" if is_list or leave_no_room(tests) else "and")


def leave_no_room(tests: list[n.Expression]) -> bool:
    match sorted(tests, key=lambda test: getattr(test, "function", "")):
        case [
            n.Call("<" | "<=", (a, n.Literal(int(high) | float(high)))),
            n.Call(">" | ">=", (b, n.Literal(int(low) | float(low)))),
        ]:
            return a == b and low > high
        case [n.Call("<", below), n.Call(">", above)]:
            return below == above
    return False


def _has_a_loose_number(things: m.Things) -> bool:
    """Whether a number before its noun found no ranking. "With five crews" is not "with a crew"."""
    is_picked = things.rank or things.name or things.scopes or things.others or not things.layer
    is_open = not is_picked and all(isinstance(step, n.Filter) for step in things.steps)
    return is_open and things.size not in (None, 1, len(things.own.data)) and not sets.is_looked_up(things.steps)


def _relation(scene: Scene, relation: m.Relation, things: m.Things, layer: MapLayer) -> n.Expression:
    """ "With a park and a school" needs each; "in Ash and Birch" takes either."""
    kind = relation.kind
    require(not _has_a_loose_number(things))
    is_mixed = not things.reach and len({part.kind for part in things.parts}) > 1
    for joint in ("versus", "each", "or"):
        if sides := things.parts if joint == "or" and is_mixed else listed_sets(things, joint):
            parts = [_relation(scene, relation, replace(each, reach=things.reach), layer) for each in sides]
            is_either = kind in ("in", "is") or (kind == "any" and _has_but_one(scene, relation_in(parts[0])))
            is_far = relation.distance and relation.distance.operator in (">", ">=") and joint == "or"  # from either
            return _any_of(parts, "and" if is_far or (joint == "each" and not is_either) else joint)
    if kind == "near each":
        near = given(relation_in(_relation(scene, replace(relation, kind="near"), things, layer), "within"))
        return call("=", call("count", near), near.table.then(n.Aggregate((n.Item(COUNT),))))
    if kind == "in" and things.layer is layer and things.name and things.kind == Kind.POLYGON:  # its own residents
        charge("rule.loose")
        kind = "is"
    if kind == "is":
        require(things.layer is layer and not (things.reach or things.is_bare))
        return sets.is_among(sets.table(scene, things))
    if kind == "near" or kind in _DIRECTIONS:
        require(kind == "near" or things.is_single)
        (table,) = tables_in(measures.bound(scene, m.Distance(things), layer))
        return by_distance(relation.distance, table) if kind == "near" else call(kind, table)
    if kind == "has" and things.layer is layer and things.steps and not (things.is_implied or things.reach):
        return call(">", measures.bound(scene, m.Figure(m.COUNT, None, things), layer), number(0))  # of a group
    require(things.reach is None or (kind in ("has", "any") and not relation.role))  # which would be lost
    back = (
        relation_in(things.steps[-1].condition, "containing")
        if things.steps and isinstance(things.steps[-1], n.Filter)
        else None
    )
    if back and scene.layer_of(back.table) is layer and back.table.source.scopes:  # "with no school in them"
        things = replace(things, steps=things.steps[:-1])
    way, table = measures.related(
        scene, replace(things, reach=things.reach or replace(relation, things=None, is_finite=False)), layer
    )
    if way.keys and way.is_to_one and not way.onward and things.is_bare:
        charge("bind.presence", layer.columns[way.keys[0].left.name].present.all())  # each row has one
    return call("any", way.to(table))


def _has_but_one(scene: Scene, related: n.Related | None) -> bool:
    """Whether a feature is related in that way to one row at most."""
    if related and related.keys:
        return is_unique(scene.own(related.table).columns[related.keys[0].right.name])
    return related is not None and related.kind == "containing"


def listed_sets(things: m.Things, joint: str) -> list[m.Things]:
    """The sets that it was made of with that word, if any."""
    if things.others or things.rank or things.layer is None:
        return [*things.parts] * (things.joint == joint)
    if not things.steps:
        return []
    found, label = [], things.layer.data.label_column
    for side in sides_of(n.table("").then(*things.steps), joint):
        match side.steps:
            case (n.Filter(n.Call("=", (n.Name(field), n.Literal(str(name))))), *rest) if label and field == label.name:
                found.append(replace(things, steps=(n.Named(name), *rest), name=name))
            case _:
                found.append(replace(things, steps=side.steps, size=1 if things.is_whole else None))
    return found * (len(found) > 1)


def by_distance(limit: m.Limit | None, table: n.Pipeline) -> n.Expression:
    """With no limit, the distance has to be asked for."""
    charge("doubt.near", limit is None)
    limit = limit or m.Limit("<=", (m.Number(1, "km"),))
    ends = [n.Quantity(each.amount, each.unit) for each in limit.operands if isinstance(each, m.Number)]
    if limit.operator == "between":
        return call("between", call("distance", table), *ends)
    require(limit.operator != "=")
    test = call("any", n.Related(table, "within", ends[0]))
    return negated(test) if limit.operator in (">", ">=") else test
