"""Puts other features in the place of an earlier plan's subject, its place, or what it measures to."""

from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.geo.text import fold
from mapchat.language import meaning as m
from mapchat.language.binding import measures, sets
from mapchat.language.binding.values import Test
from mapchat.language.binding.ways import shape_of
from mapchat.language.clause import Clause
from mapchat.language.editing import filters
from mapchat.language.editing.steps import all_tables, inserted, picks_end, swapped
from mapchat.language.linking.schema_words import is_listed
from mapchat.language.names import is_several
from mapchat.language.scene import Scene
from mapchat.language.scoring import Feature, Features, Option, features, option
from mapchat.language.trees import call, equated, fields_in, replaced, rewritten, tables_in
from mapchat.language.words import words_of
from mapchat.plan import nodes as n
from mapchat.plan.subject import Subject, before_summary
from mapchat.project.map_layer import MapLayer

Plans = list[Option[n.Pipeline]]
UNFIT = "unfit"  # the feature of a reading that would have to drop a condition


def is_named(table: n.Pipeline) -> bool:
    """Whether it is one particular feature or place."""
    subject = Subject.of(table)
    return bool(subject.name or {"pin", "point", "selection", "answer"} & {*subject.scopes})


def with_things(scene: Scene, clause: Clause, things: m.Things, plan: n.Pipeline) -> Plans:
    if things.reach:
        return []
    if asked := _measured_to(scene, clause, things):
        return asked
    found = with_target(scene, clause, things, plan)
    if not clause.replaced or any(
        isinstance(old, m.Things) and old.layer is scene.layer_of(plan) for old in clause.replaced
    ):
        found += _as_subject(scene, clause, things, plan)
    if things.name and things.kind == Kind.POLYGON and not found:
        found += filters.with_condition(scene, clause, m.Relation("in", things), plan)
    return found


def _measured_to(scene: Scene, clause: Clause, things: m.Things) -> Plans:
    """ "Which hospital?", after a question about the nearest one."""
    previous = scene.previous
    if not (previous and things.layer and "which" in clause.opening and clause.order == ["Set"] and not things.rank):
        return []
    targets = [
        table
        for table in scene.measured_to()
        if scene.layer_of(table) is things.layer and not is_named(table) and {*things.steps} <= {*table.steps}
    ]
    for table, shown in ((table, shown) for table in targets[:1] for shown in sets.tables(scene, previous.things)):
        if previous.things.is_single:
            return [
                option(
                    table.then(n.Sort((n.SortKey(call("distance", shown.value)),)), n.Take(1, ties=True)), "edit.asked"
                )
            ]
        return [
            option(
                shown.value.then(
                    n.Nearest(
                        table,
                        alias=measures.free_alias(things.layer, previous.things.layer or things.layer, "nearest_"),
                    )
                ),
                "edit.asked",
            )
        ]
    return []


def _likeness(scene: Scene, things: m.Things, table: n.Pipeline) -> Features:
    """The features of putting the things where the table was."""
    old = scene.layer_of(table)
    if old is things.layer:
        return ()
    words = [scene.vocabularies[layer].own_words for layer in (old, things.layer) if layer in scene.vocabularies]
    is_akin = len(words) == 2 and bool(words[0] & words[1])
    return (Feature("edit.unlike", (0.3 if is_akin else 1) + (shape_of(old) != shape_of(things.layer))),)


def with_target(scene: Scene, clause: Clause, things: m.Things, plan: n.Pipeline, *, is_sure: bool = False) -> Plans:
    """In the place of one of the other tables that the plan refers to. `is_sure` if a preposition came first."""
    found, is_one = [], things.is_single or is_several(things)
    wholes = [step.whole for step in plan.steps if isinstance(step, n.Share)]
    olds = [each for each in clause.replaced if isinstance(each, m.Things)]
    for table in (
        each for each in all_tables(plan)[1:] if each not in wholes and each.source.origin.name not in ("view", "box")
    ):
        if olds and not (scene.layer_of(table) is olds[0].layer and {*olds[0].steps} <= {*table.steps}):
            continue
        if is_named(table) != is_one and not olds and not (is_one and table in scene.measured_to()):
            continue
        shaping = tuple(step for step in table.steps if isinstance(step, n.Buffer | n.Dissolve))
        if is_named(table) or things.rank:
            options = [each.giving(each.value.then(*shaping)) for each in sets.tables(scene, things)]
        else:
            options = with_subject(scene, clause, things, table)
        for each in (each for each in options if each.value != table):
            new = each.value
            if "also" in clause.marks or "or" in clause.opening:
                new = table.then(n.Union(new)) if is_named(table) and not shaping else new
            is_reported = any(table in tables_in(step) for step in plan.steps if isinstance(step, n.Nearest | n.Derive))
            own = (
                ()
                if olds
                else features(
                    "edit.reported" if is_reported else "edit.target" * (not is_sure), _likeness(scene, things, table)
                )
            )
            found.append(
                option(
                    _renamed(replaced(plan, table, new), table, new, scene),
                    tuple(feature for feature in each.features if feature.name != "edit.subject"),
                    own,
                    "edit.change",
                    "edit.unlike" * bool(things.rank),
                )
            )
    return found


def _renamed(plan: n.Pipeline, old: n.Pipeline, new: n.Pipeline, scene: Scene) -> n.Pipeline:
    """A step that was named after the old table takes the new one's name."""
    layer, subject = scene.layer_of(new), scene.layer_of(plan)
    for step in plan.steps:
        if (
            isinstance(step, n.Nearest | n.Locate)
            and step.table == new
            and layer
            and subject
            and layer is not scene.layer_of(old)
            and step is plan.steps[-1]
        ):
            return swapped(
                plan,
                step,
                [replace(step, alias=measures.free_alias(layer, subject, "nearest_" * isinstance(step, n.Nearest)))],
            )
    return plan


def _as_subject(scene: Scene, clause: Clause, things: m.Things, plan: n.Pipeline) -> Plans:
    layer = scene.layer_of(plan)
    naming = [step for step in plan.steps if isinstance(step, n.Named | n.Rows)]
    if things.layer is None or layer is None:
        return []
    if things.is_single and not things.rank:
        if not (naming or (plan.source.scopes and plan.source.scopes[0].name in ("answer", "selection"))):
            return []
        rest = n.Pipeline(
            scene.source(layer),
            tuple(step for step in plan.steps if step not in naming and not isinstance(step, n.Take)),
        )
        return [
            each.giving(
                inserted(replace(each.value, source=scene.source(things.layer, *things.scopes)), 0, things.steps),
                "edit.subject",
                _likeness(scene, things, plan),
            )
            for each in _retargeted(scene, rest, things.layer)
        ]
    if (
        naming
        or things.rank
        or things.is_referent
        or (things.is_bare and things.layer is layer and not clause.marks and not clause.conditions)
    ):
        return []
    if things.layer is not layer and (
        "also" in clause.marks
        and "instead" not in clause.marks
        and not any(isinstance(step, n.Derive | n.Locate | n.Nearest) for step in plan.steps)
    ):
        rows = plan.upto(picks_end(plan))
        return [
            each.giving(inserted(plan, len(rows.steps), [n.Union(each.value)]))
            for each in with_subject(scene, clause, things, rows)
        ]
    return [
        each.giving(
            each.value,
            _likeness(scene, things, plan)
            if things.layer is layer
            else (Feature("edit.unlike", 0.3 * _likeness(scene, things, plan)[0].amount),),
        )
        for each in with_subject(scene, clause, things, plan)
    ]


def with_subject(scene: Scene, clause: Clause, things: m.Things, table: n.Pipeline) -> Plans:
    """The table with the things as its subject, and with its other steps kept."""
    if things.layer is None or things.others or not all(isinstance(step, n.Filter) for step in things.steps):
        return []
    if unions := [at for at, step in enumerate(table.steps) if isinstance(step, n.Union)]:
        parts = [table.upto(unions[0]), *(each for at in unions for each in tables_in(table.steps[at]))]
        table = next((each for each in parts if scene.layer_of(each) is things.layer), parts[0]).then(
            *table.steps[unions[-1] + 1 :]
        )
    is_same = things.layer is scene.layer_of(table)
    found = (
        [Option(table)]
        if is_same
        else [each.giving(each.value, "edit.subject") for each in _retargeted(scene, table, things.layer, things)]
    )
    tests = [step.condition for step in things.steps if isinstance(step, n.Filter)]
    if is_same and not tests:
        return [option(_without_nouns(scene, table), "edit.subject")]
    for test in tests:
        found = [
            old.giving(new.value, tuple(each for each in new.features if is_same))
            for old in found
            for new in filters.with_test(scene, clause, old.value, Test(test))
        ]
    return found


def _is_its_noun(layer: MapLayer, step: n.Step, scene: Scene) -> bool:
    """Whether the step only says what kind of thing the features are, in a layer of many kinds."""
    names = (
        fields_in(step)
        if isinstance(step, n.Filter) and not isinstance(filters.positive(step.condition), n.Name)
        else set()
    )
    is_mixed = any(is_listed(word, "mixed_layers") for word in scene.vocabularies[layer].own_words)
    is_kind = bool(names) and all(
        is_listed(name, "noun_fields") or (is_mixed and is_listed(name, "kind_fields")) for name in names
    )
    return is_kind and isinstance(step, n.Filter) and filters.positive(step.condition) == step.condition


def _without_nouns(scene: Scene, table: n.Pipeline) -> n.Pipeline:
    layer = scene.layer_of(table)
    for step in (step for step in before_summary(table).steps if layer and _is_its_noun(layer, step, scene)):
        table = swapped(table, step, [])
    return table


def _retargeted(scene: Scene, table: n.Pipeline, layer: MapLayer, things: m.Things | None = None) -> Plans:
    """The same steps on another layer. A condition that it cannot take is dropped, and marked to be asked about."""
    old = scene.layer_of(table)
    if old is layer or old is None:
        return [Option(table)] * (old is layer)
    table, own = _without_nouns(scene, table), list[Feature]()
    said = {name for step in things.steps for name in fields_in(step)} if things else set()
    for step in table.steps:
        names = {name: _counterpart(scene, name, layer) for name in fields_in(step) if name in old.columns}
        new = _with_names(step, names) if all(names.values()) else None
        if (
            new is not None
            and isinstance(new, n.Filter)
            and (sides := equated(filters.positive(new.condition)))
            and isinstance(sides[0], n.Name)
        ):
            known = (
                {fold(text) for text in layer.columns[sides[0].name].texts[:5000].to_pylist()}
                if sides[0].name in layer.columns
                else set()
            )
            is_known = any(fold(str(getattr(value, "value", ""))) in known for value in sides[1]) or not any(
                isinstance(getattr(value, "value", None), str) for value in sides[1]
            )
            new = new if is_known or sides[0].name in said else None
        if new is None and not isinstance(step, n.Filter):
            return [Option(table, (Feature(UNFIT, 1, (layer, step, False)),))]
        own += [Feature(UNFIT, 1, (layer, step, True))] * (new is None)
        table = swapped(table, step, [new] if new else [])
    source = scene.source(layer, *(scope for scope in table.source.scopes if scope.name in ("view", "box")))
    if table.source.scopes and not source.scopes and not layer.data.is_table:
        source = scene.source(layer, n.Origin("view"))
    moved = rewritten(
        table,
        lambda node: replace(node, whole=replace(node.whole, source=source)) if isinstance(node, n.Share) else None,
    )
    return [Option(replace(moved, source=source), tuple(own))]


def _counterpart(scene: Scene, name: str, layer: MapLayer) -> str | None:
    """The layer's field of the same name, or of the same meaning."""
    same = next((own for own in layer.columns if own.casefold() == name.casefold()), None)
    links = [link for link in scene.vocabularies[layer].as_field(words_of(name.replace("_", " "))) if link.score > 0.8]
    return same or (max(links, key=lambda link: link.score).field if links else None)


def _with_names(step: n.Step, names: dict[str, str | None]) -> n.Step:
    def rename(node: n.Node) -> n.Node | None:
        if isinstance(node, n.Pipeline) and not (isinstance(step, n.Share) and node is step.whole):
            return node
        return n.Name(str(names[node.name])) if isinstance(node, n.Name) and node.name in names else None

    return rewritten(step, rename)
