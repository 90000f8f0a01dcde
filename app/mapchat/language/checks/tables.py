"""Checks of a plan alone: nothing in it is contradictory or vacuous."""

import re
from itertools import combinations, pairwise

from mapchat.geo.shapes import Kind
from mapchat.language.binding.conditions import leave_no_room
from mapchat.language.binding.paths import is_unique
from mapchat.language.binding.sets import is_named
from mapchat.language.scene import Scene
from mapchat.language.search import charge, require
from mapchat.language.trees import (
    SIZES,
    Through,
    all_tables,
    are_same_rows,
    call,
    conditions_of,
    equated,
    fields_in,
    negated,
    number,
    own_parts,
    relation_in,
    statistic,
    tables_in,
)
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.project.map_layer import MapLayer

_MONTH = re.compile(r"\d{4}-\d\d")
_RESHAPING = (n.Buffer, n.Dissolve, n.Intersect, n.Bins)


def check_tables(scene: Scene, plan: n.Pipeline, is_both: bool) -> None:
    """`is_both` if the question asks for two items of one cell."""
    require(Through not in map(type, n.walk(plan)))  # a value of another table that no step could bring in
    for table in all_tables(plan):
        layer = scene.layer_of(table)
        require(not _contradicts_itself(table, layer if is_both else None))
        figures = (part for step in table.steps for part in own_parts(step) if not related_of(part))
        wheres = (n.Filter(found.where) for part in figures if (found := statistic(part)) and found.where)
        require(not any(each not in table.steps and _contradicts_itself(table.then(each), layer) for each in wheres))
        require(not (_is_measured_to_itself(scene, table) or _ranks_by_nothing(scene, table)))
        require(not (layer and layer.shapes.kind == Kind.POINT and _gives_points_a_size(table)))
        require(not (layer and layer.shapes.kind == Kind.LINE and _has_things_inside(table)))
        require(table is plan or not _denies_in_vain(table))
        require(not _compares_its_one_group(table))
        require(not _is_a_share_of_one_feature(scene, table))
        totalled = (step.by for step in table.steps if isinstance(step, n.Share) and step.by)
        require(not any(call("=", each, number(0)) in conditions_of(table.steps) for each in totalled))
        charge("rule.rare", _counts_more_than_it_picks_by(table))
        middles = (inner for outer in tables_in(table) for inner in tables_in(outer) if tables_in(inner))
        charge("rule.rare", any(scene.layer_of(each) is layer and not is_named(each) for each in middles))


def _contradicts_itself(table: n.Pipeline, listing: MapLayer | None) -> bool:
    """A field of `listing` whose cells list items can hold two values at once."""
    tests = conditions_of(table.steps)
    if any(negated(test) in tests or tests.count(test) > 1 for test in tests):
        return True
    blanks = {name for test in tests if is_call(test, "is null") for name in fields_in(test)}
    if any(fields_in(test) & blanks for test in tests if is_call(test, "=", "in", "<", "<=", ">", ">=", "between")):
        return True
    sides = [side for test in tests if (side := equated(test))]
    lists = {n.Name(each.name) for each in listing.columns.values() if each.has_lists} if listing else ()
    labels = {value for subject, values in sides if is_call(subject, "label") for value in values}
    months = {
        call("month_name", each)
        for each, values in sides
        if all(_MONTH.match(str(getattr(it, "value", ""))) for it in values)
    }
    return (
        any(each in months for each, _ in sides)
        or any(leave_no_room([*pair]) for pair in combinations(tests, 2))
        or any(a[0] == b[0] and a[0] not in lists and not {*a[1]} & {*b[1]} for a, b in combinations(sides, 2))
        or any(labels and n.Literal(step.name) not in labels for step in table.steps if isinstance(step, n.Named))
    )


def _is_measured_to_itself(scene: Scene, table: n.Pipeline) -> bool:
    """Or is counted within its own layer's polygons."""
    groups = (step.polygons for step in table.steps if isinstance(step, n.GroupInside))
    if scene.layer_of(table) in map(scene.layer_of, groups):
        return True
    naming = tuple(step for step in table.steps if isinstance(step, n.Named | n.Rows))
    is_particular = naming or any(scope.name in ("answer", "selection") for scope in table.source.scopes)
    distances = (part for step in table.steps for part in own_parts(step) if is_call(part, "distance"))
    return bool(is_particular) and any(n.Pipeline(table.source, naming) in tables_in(each) for each in distances)


def _ranks_by_nothing(scene: Scene, table: n.Pipeline) -> bool:
    """By a field that one of its layers lacks, by the very key within which it ranks, or of one feature."""
    layer = scene.layer_of(table)
    united = (scene.layer_of(step.table) for step in table.steps if isinstance(step, n.Union))
    fields = {name for step in table.steps if isinstance(step, n.Sort) for name in fields_in(step)}
    is_one = any(
        is_call(sides[0], "label") and len(sides[1]) == 1
        for sides in filter(None, map(equated, conditions_of(table.steps)))
    )
    keys = (key for step in table.steps if isinstance(step, n.Take) for key in step.per)
    groups = (key.name for key in keys if isinstance(key, n.Name))
    if layer and any(name in layer.columns and is_unique(layer.columns[name]) for name in groups):
        return True
    if is_one and layer and layer.shapes.kind != Kind.LINE and any(isinstance(step, n.Take) for step in table.steps):
        return True
    return any(layer and each and fields & layer.columns.keys() - each.columns.keys() for each in united) or any(
        isinstance(sort, n.Sort) and sort.keys[0].value in getattr(take, "per", ())
        for sort, take in pairwise(table.steps)
    )


def _gives_points_a_size(table: n.Pipeline) -> bool:
    if any(isinstance(step, _RESHAPING) for step in table.steps):
        return False
    is_measured = any(part in SIZES for step in table.steps for part in own_parts(step))
    return is_measured or _has_things_inside(table)


def _has_things_inside(table: n.Pipeline) -> bool:
    is_reshaped = any(isinstance(step, _RESHAPING) for step in table.steps)
    return not is_reshaped and any(getattr(it, "kind", "") == "inside" for it in n.walk(table, into_tables=False))


def _compares_its_one_group(table: n.Pipeline) -> bool:
    """Whether it takes a group's share, or its change from the one before, when it has picked just that group."""
    keys = [key.value for step in table.steps if isinstance(step, n.Group) for key in step.keys]
    if len(keys) != 1 or not any(
        is_call(part, "share", "previous") for step in table.steps for part in own_parts(step)
    ):
        return False
    year = is_call(keys[0], "year")
    picked = (sides[0] for sides in map(equated, conditions_of(table.steps)) if sides and len(sides[1]) == 1)
    return (year.arguments[0] if year else keys[0]) in picked


def _denies_in_vain(table: n.Pipeline) -> bool:
    """Whether one row is to have one value and not another. "In 2023 but not in 2024" is of different rows."""
    tests = conditions_of(table.steps)
    held = [sides for sides in map(equated, tests) if sides]
    denied = [sides for test in tests if not equated(test) and (sides := equated(negated(test)))]
    return any(a[0] == b[0] and not _overlap(a[1], b[1]) for a in held for b in denied)


def _overlap(held: tuple[n.Expression, ...], denied: tuple[n.Expression, ...]) -> bool:
    """A month is part of its year."""
    texts = [[str(getattr(each, "value", "")) for each in values] for values in (held, denied)]
    return any(other.startswith(text) for text in texts[0] for other in texts[1])


def _counts_more_than_it_picks_by(table: n.Pipeline) -> bool:
    """Whether it picks features by some related rows, and then takes a figure of the others too."""
    tested = [related for related in map(relation_in, conditions_of(table.steps)) if related and related.table.steps]
    counted = [related_of(part) for part in n.walk(table, into_tables=False) if statistic(part)]
    return any(b and are_same_rows(a, b) and not {*a.table.steps} <= {*b.table.steps} for a in tested for b in counted)


def _is_a_share_of_one_feature(scene: Scene, table: n.Pipeline) -> bool:
    """Which is all or nothing, unless its shape is cut or it comes in pieces."""
    layer, is_cut = scene.layer_of(table), any(isinstance(step, n.Clip | n.Erase) for step in table.steps)
    wholes = (step.whole for step in table.steps if isinstance(step, n.Share))
    is_one = any(isinstance(step, n.Named) for whole in wholes for step in whole.steps)
    return bool(is_one and layer and layer.shapes.kind != Kind.LINE and not is_cut)
