"""Puts other features in the place of an earlier question's subject, its place, or what it measures to."""

from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.geo.text import fold
from mapchat.language import meaning as m
from mapchat.language.binding import sets
from mapchat.language.binding.paths import alias_of, path
from mapchat.language.binding.sets import is_named
from mapchat.language.clause import Clause
from mapchat.language.editing import filters
from mapchat.language.linking.schema_words import is_listed
from mapchat.language.names import is_several
from mapchat.language.queries.query import Order, Query
from mapchat.language.scene import Scene
from mapchat.language.search import charge, explore, given, pick, require
from mapchat.language.trees import (
    N,
    Through,
    all_tables,
    call,
    conditions_of,
    equated,
    fields_in,
    positive,
    tables_in,
    with_own_parts,
)
from mapchat.language.words import words_of
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.rewriting import with_parts
from mapchat.plan.subject import summaries
from mapchat.project.map_layer import MapLayer


def with_things(scene: Scene, clause: Clause, things: m.Things, query: Query) -> Query:
    require(not things.reach)
    if found := _measured_to(scene, clause, things) or _holder_of(scene, clause, things, query):
        charge("edit.asked")
        return found
    olds = [each.layer for each in clause.replaced if isinstance(each, m.Things)]
    ways = [with_target, *[_as_subject] * (not olds or scene.layer_of(query.rows) in olds)]
    ways = [each for each in ways if explore(each, scene, clause, things, query)]
    if "indefinite" in clause.said and with_target in ways:  # "or a hospital" is no subject
        ways = [with_target]
    if not ways and things.name:
        return filters.with_condition(
            scene, clause, m.Relation("in" if things.kind == Kind.POLYGON else "any", things), query
        )
    return pick(ways)(scene, clause, things, query)


def _measured_to(scene: Scene, clause: Clause, things: m.Things) -> Query | None:
    """ "Which hospital?", after a question about the nearest one."""
    if things.is_referent and scene.measured_to and summaries(given(given(scene.previous).plan)):  # "which one?"
        things = m.Things(scene.layer_of(scene.measured_to[0]))
    tables = [each for each in scene.measured_to if scene.layer_of(each) is things.layer and not is_named(each)]
    table = next((each for each in tables if {*things.steps} <= {*each.steps}), None)
    shown = given(scene.previous).things
    if things.rank or not (clause.opens("which") and clause.order in (("Set",), ("Set", "mark")) and scene.measured_to):
        return None
    if table is None:
        return (
            Query(sets.table(scene, shown))
            if things.is_bare and shown.is_single and shown.layer is things.layer
            else None
        )
    if shown.is_single:
        return Query(table, order=Order(call("distance", sets.table(scene, shown)), False, 1))
    return Query(sets.table(scene, shown), (Through(n.Nearest(table, alias=alias_of(scene, things.own, "nearest_"))),))


def _holder_of(scene: Scene, clause: Clause, things: m.Things, query: Query) -> Query | None:
    """The feature that has the highest or the lowest figure, which was just given."""
    extreme = is_call(query.columns[0], "min", "max") if len(query.columns) == 1 and not query.keys else None
    if extreme and things == m.Things(scene.layer_of(query.rows)) and clause.opens("which") and not related_of(extreme):
        return Query(query.rows, order=Order(extreme.arguments[0], extreme.function == "max", 1))
    return None


def _unlikeness(scene: Scene, things: m.Things, table: n.Pipeline) -> float:
    """How odd it is to put the things where the table was."""
    old = scene.layer_of(table)
    words = [scene.vocabularies[layer].own_words for layer in (old, things.layer) if layer in scene.vocabularies]
    is_akin = len(words) == 2 and words[0] & words[1]
    return 0 if old is things.layer else (0.3 if is_akin else 1) + (m.shape_of(old) != things.kind)


def with_target(scene: Scene, clause: Clause, things: m.Things, query: Query, *, is_sure: bool = False) -> Query:
    """In the place of one of the other tables that it refers to. `is_sure` if a preposition came first."""
    is_one = (things.is_single and not things.is_nearest) or is_several(things)
    olds = [each for each in clause.replaced if isinstance(each, m.Things)]
    others = [part for each in n.children(query) for part in all_tables(each) if part is not query.rows]
    table = pick(each for each in dict.fromkeys(others) if each.source.origin.name not in ("view", "box"))
    require(not olds or (scene.layer_of(table) is olds[0].layer and {*olds[0].steps} <= {*table.steps}))
    require(is_one or not (things.is_referent and things.layer is scene.layer_of(query.rows)))
    require(olds or is_named(table) == is_one or (is_one and table in scene.measured_to))
    shaping = tuple(step for step in table.steps if isinstance(step, n.Buffer | n.Dissolve))
    is_another = False
    if is_named(table) or is_one:
        new = sets.table(scene, things).then(*shaping)
        new = table.then(n.Union(new)) if (clause.says("also") or clause.opens("or")) and not shaping else new
        charge("edit.unlike", things.rank is not None)
    else:
        require(not things.rank or (things.is_nearest and table in scene.measured_to))
        is_another = clause.says("also") and not (clause.says("instead") or olds or shaping)
        is_another &= "indefinite" in clause.said or things.layer is not scene.layer_of(table)
        plain = replace(clause, marks=clause.marks - {"also"}) if is_another else clause
        new = with_subject(scene, plain, replace(things, rank=None), Query(table), is_target=True).rows
        new = table.then(n.Union(new)) if clause.opens("or") and things.layer is not scene.layer_of(table) else new
    require(new != table or n.Origin("selection") in table.source.scopes)  # which may have changed
    is_reported = any(table in tables_in(each) for each in query.columns)
    is_sure = is_sure or "indefinite" in clause.said
    charge("edit.reported" if is_reported else "edit.target", not olds and (is_reported or not is_sure))
    charge(
        "edit.unlike",
        not (olds or "indefinite" in clause.said)
        and _unlikeness(scene, things, table) * (0.3 if is_reported and query.form == "inside" else 1),
    )
    charge("edit.change")

    def change(part: n.Node) -> n.Node | None:
        is_moved = things.layer and things.layer is not scene.layer_of(table)
        if is_moved and isinstance(part, n.Nearest | n.Locate) and part.table == table:
            return replace(part, table=new, alias=alias_of(scene, things.own, "nearest_" * isinstance(part, n.Nearest)))
        if is_moved and isinstance(part, n.Call) and (related := related_of(part)) and related.table == table:
            require(
                not related.keys
                or related.keys == path(scene, scene.own(query.rows), things.layer, m.Relation("any")).keys
            )
            rest = _with_fields_of(scene, call("", *part.arguments[1:], where=part.where), scene.own(table), things.own)
            return replace(
                part, arguments=(replace(related, table=new), *given(rest).arguments), where=given(rest).where
            )
        return new if part == table and part is not query.rows else None

    changed = with_parts(query, change)
    return _with_both(query, changed) if is_another and not clause.opens("or") else changed


def _with_both(old: Query, new: Query) -> Query:
    """ "And a park too": the conditions and the figures of each."""
    require(old.order == new.order and old.keys == new.keys)
    rows = replace(old.rows, steps=tuple(dict.fromkeys((*old.rows.steps, *new.rows.steps))))
    return replace(old, rows=rows, columns=tuple(dict.fromkeys((*old.columns, *new.columns))))


def _as_subject(scene: Scene, clause: Clause, things: m.Things, query: Query) -> Query:
    rows, layer = query.rows, scene.own(query.rows)
    label = {getattr(layer.data.label_column, "name", "")}
    naming = [
        step
        for step in rows.steps
        if isinstance(step, n.Named | n.Rows)
        or (isinstance(step, n.Filter) and equated(step.condition) and fields_in(step) == label)
    ]
    unlikeness = _unlikeness(scene, things, rows)
    if (things.is_single or is_several(things)) and not things.rank:
        require(naming or is_named(rows))
        require(query.columns or not clause.marks or not things.name)
        charge("edit.subject")
        charge("edit.unlike", unlikeness)
        rest = tuple(step for step in rows.steps if step not in naming and not isinstance(step, n.Take))
        query = _moved(scene, replace(query, rows=n.Pipeline(scene.source(layer), rest), order=None), things.own)
        return replace(
            query, rows=n.Pipeline(scene.source(things.own, *things.scopes), (*things.steps, *query.rows.steps))
        )
    require(not (naming or things.rank or things.is_referent))
    require(not (things.is_bare and things.layer is layer) or clause.marks or clause.conditions)
    if (
        things.layer is not layer
        and clause.says("also")
        and not clause.says("instead")
        and query.columns in ((), (call("count"),))
    ):
        return replace(query, rows=rows.then(n.Union(with_subject(scene, clause, things, Query(rows)).rows)))
    targets = {scene.layer_of(it) for test in conditions_of(rows.steps) for it in tables_in(test) if not is_named(it)}
    charge("edit.unlike", 2 * (things.layer is not layer and things.layer in targets))
    charge("edit.unlike", 0.3 * unlikeness + (query.form == "inside" and things.kind != Kind.POLYGON) * 2)
    return with_subject(scene, clause, things, query)


def with_subject(scene: Scene, clause: Clause, things: m.Things, query: Query, *, is_target: bool = False) -> Query:
    """With the things as its subject, and with its other steps kept."""
    rows, tests = query.rows, conditions_of(things.steps)
    require(not things.others and len(tests) == len(things.steps))
    if unions := [at for at, step in enumerate(rows.steps) if isinstance(step, n.Union)]:
        parts = [rows.upto(unions[0]), *(each for at in unions for each in tables_in(rows.steps[at]))]
        part = next((each for each in parts if scene.layer_of(each) is things.layer), parts[0])
        query = replace(query, rows=part.then(*rows.steps[unions[-1] + 1 :]))
    if things.layer is not scene.layer_of(query.rows) or not tests:
        charge("edit.subject", not is_target)
        query = _moved(scene, query, things.own, {name for test in tests for name in fields_in(test)})
        steps = [
            step
            for step in query.rows.steps
            if not (isinstance(step, n.Filter) and any(fields_in(step) & fields_in(test) for test in tests))
        ]
        return replace(query, rows=replace(query.rows, steps=(*things.steps, *steps)))
    for test in tests:
        query = filters.with_test(scene, clause, query, query.rows, test)
    return query


def _is_its_noun(scene: Scene, layer: MapLayer, test: n.Expression) -> bool:
    """Whether the test only says what kind of thing the features are, in a layer of many kinds."""
    is_mixed = any(is_listed(word, "mixed_layers") for word in scene.vocabularies[layer].own_words)
    kinds = [
        is_listed(name, "noun_fields") or (is_mixed and is_listed(name, "kind_fields")) for name in fields_in(test)
    ]
    return bool(kinds) and all(kinds) and positive(test) == test


def _moved(scene: Scene, query: Query, layer: MapLayer, said: set[str] | None = None) -> Query:
    """The same of another layer. A condition that it cannot take is dropped, and marked to be asked about."""
    old, steps = scene.own(query.rows), []
    for step in query.rows.steps:
        if not (isinstance(step, n.Filter) and _is_its_noun(scene, old, step.condition)):
            new = _with_fields_of(scene, step, old, layer)
            is_fit = new and (
                not isinstance(new, n.Filter) or fields_in(new) & (said or set()) or _has_values(new, layer)
            )
            charge("doubt.unfit", not is_fit, (layer, step, True))
            steps += [new] if new and is_fit else []
    report = _with_fields_of(scene, replace(query, rows=n.table("")), old, layer)
    charge("doubt.unfit", report is None, (layer, replace(query, rows=n.table("")), False))
    viewed = query.rows.source.viewed or ((query.rows.source.scopes or old.data.is_table or None) and n.Origin("view"))
    source = scene.source(layer, *[viewed] if viewed and not layer.data.is_table else [])
    return replace(report or query, rows=n.Pipeline(query.rows.source if old is layer else source, tuple(steps)))


def _has_values(step: n.Filter, layer: MapLayer) -> bool:
    name, values = equated(positive(step.condition)) or (None, ())
    texts = {fold(each.value) for each in values if isinstance(each, n.Literal) and isinstance(each.value, str)}
    column = layer.columns.get(getattr(name, "name", ""))
    return not texts or column is None or column.holds_figures or not texts.isdisjoint(column.folded[:5000].to_pylist())


def _with_fields_of(scene: Scene, node: N, old: MapLayer, layer: MapLayer) -> N | None:
    """With the layer's fields of the same names, or of the same meanings. None if it lacks one, or a key."""
    names: dict[n.Node, n.Node] = {}
    for name in fields_in(node) & old.columns.keys() if old is not layer else ():
        links = [
            link for link in scene.vocabularies[layer].as_field(words_of(name.replace("_", " "))) if link.score > 0.8
        ]
        found = [own for own in layer.columns if own.casefold() == name.casefold()]
        found += [link.field for link in sorted(links, key=lambda link: -link.score)]
        if not found:
            return None
        names[n.Name(name)] = n.Name(found[0])
    keys = {
        key.left.name for part in n.walk(node, into_tables=False) if isinstance(part, n.Related) for key in part.keys
    }
    return with_own_parts(node, names.get) if keys <= layer.columns.keys() else None
