"""Finds a question's subject, narrows it, and hands it to the kind of report that is asked for."""

from collections.abc import Iterator
from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding import conditions, measures, sets
from mapchat.language.binding.ways import shape_of
from mapchat.language.clause import Clause
from mapchat.language.linking.schema_words import is_listed
from mapchat.language.planning import comparisons, figures, groups, lists
from mapchat.language.planning.request import Request, merged_rank, request_of
from mapchat.language.scene import Scene
from mapchat.language.scoring import Feature, Option, cheapest, features, option
from mapchat.language.trees import VIEW, fields_in, tables_in
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of

Plans = Iterator[Option[n.Pipeline]]


def fresh(scene: Scene, clause: Clause) -> Plans:
    """Every plan that uses all the clause's parts."""
    if (request := request_of(clause)) is None:
        return
    for special in (
        lists.distances,
        comparisons.several_figures,
        comparisons.contrasts,
        groups.about_groups,
        figures.area_within,
    ):
        yield from special(scene, request)
    for each in with_subject(scene, request):
        for plan in _planned(scene, each.value):
            yield each.giving(plan.value, plan.features)


def with_subject(scene: Scene, request: Request) -> list[Option[Request]]:
    """With one subject that has all its conditions, its place and its scope."""
    found = []
    for start in _subjects(scene, request):
        for narrowed in _narrowed(scene, start.value):
            found.append(start.giving(narrowed.value, narrowed.features))
    return cheapest(found, 4)


def merged(first: m.Things, second: m.Things) -> m.Things | None:
    """One layer that is named twice, as in "the school names of the schools with…"."""
    if first.layer is not second.layer or first.layer is None:
        return None
    if first.reach and first != second:
        return None
    if first.is_bare or second.is_bare or first == second:
        return second if first.is_bare else first
    if (
        first.others
        or second.others
        or second.scopes
        or second.name
        or second.reach
        or (first.rank and second.rank)
        or first.name
    ):
        return None
    return replace(
        first,
        steps=tuple(dict.fromkeys((*first.steps, *second.steps))),
        rank=first.rank or second.rank,
        is_implied=False,
    )


def _subjects(scene: Scene, request: Request) -> Iterator[Option[Request]]:
    """Gathers the sets that the clause names. Whatever is of the subject's own layer becomes part of it."""
    clause, subject, own = request.clause, request.subject, list[str]()
    shares = [each for each in clause.shares if getattr(each, "things", None)]
    holders = [
        each
        for each in (*shares, *request.figures, *request.columns)
        if isinstance(each, m.Figure | m.Of) and each.things
    ]
    polygons = [each for each in request.groupings if isinstance(each, m.Things)]
    kinds = [each.things for each in request.groupings if isinstance(each, m.Of)]
    is_held = subject is None and bool(holders)
    is_grouped_only = subject is None and not holders
    subject = subject or next((each.things for each in holders), None) or next(iter((*kinds, *polygons)), None)
    if subject is None:
        yield from _implied(scene, request)
        return
    left = []
    if is_grouped_only and any(
        subject.layer not in layers for each in request.figures if (layers := measures.layers_of(each))
    ):
        yield from _implied(scene, request)
    is_late = (
        not is_held
        and clause.order[:1] != ["Set"]
        and any(isinstance(each, m.Of) and each.things.layer is not subject.layer for each in holders[:1])
    )
    own += ["plan.second_set"] * 2 * is_late
    for other in request.others:
        if both := merged(subject, other):
            subject = both
            own.append("plan.merged")
        else:
            left.append(other)
    parts: list[object] = []
    for part in (*request.figures, *request.columns, *request.groupings):
        things = part if isinstance(part, m.Things) else getattr(part, "things", None)
        both = merged(subject, things) if things and not (things.reach and things is not subject) else None
        if both is None:
            parts.append(part)
            continue
        subject = both
        own.append("plan.merged" * (not is_held and things is not subject))
        parts.append(
            replace(part, things=None)
            if isinstance(part, m.Figure)
            else part.measure
            if isinstance(part, m.Of)
            else None
        )
    counts = len(request.figures), len(request.figures) + len(request.columns)
    made = replace(
        request,
        subject=subject,
        others=tuple(left),
        figures=tuple(parts[: counts[0]]),  # type: ignore[arg-type]
        columns=tuple(parts[counts[0] : counts[1]]),  # type: ignore[arg-type]
        groupings=tuple(filter(None, parts[counts[1] :])),  # type: ignore[arg-type]
        is_for_each=None in parts[counts[1] :],
    )
    yield option(made, *own)
    if subject.is_single and subject.kind == Kind.POLYGON and not left and not request.groupings and not is_held:
        yield from _within_place(scene, request, subject)


def _within_place(scene: Scene, request: Request, place: m.Things) -> Iterator[Option[Request]]:
    """ "The beds of Ash" are those of the hospitals in Ash."""
    asked = (*request.figures, *request.columns)
    if asked and not any(
        isinstance(each, m.Formula | m.Shape | m.Quality | m.Coverage) or place.layer in measures.layers_of(each)
        for each in asked
    ):
        inner = replace(request, subject=None, conditions=(*request.conditions, m.Relation("any", place)))
        yield from (each.giving(each.value, "plan.second_set") for each in _subjects(scene, inner))


def _implied(scene: Scene, request: Request) -> Iterator[Option[Request]]:
    """With no noun, the subject is a layer that has the fields, or else anything on the map."""
    named = (
        *request.figures,
        *request.columns,
        *request.clause.shares,
        request.rank,
        *request.conditions,
        *request.groupings,
    )
    layers = list(dict.fromkeys(layer for part in named if part for layer in measures.layers_of(part)))
    if "count" in request.clause.opening and not (request.figures or request.columns):
        return  # "how many" was taken into a condition
    for layer in layers[:5]:
        people = any("population" in measures.words_of_fields(part, layer) for part in named if part)
        is_census = is_listed(layer.name, "census_units") or shape_of(layer) == Kind.POLYGON
        rank = request.rank
        is_unnamed = (
            m.Figure(m.COUNT) in request.figures
            and not request.groupings
            and not any(isinstance(each, m.Equals | m.Has) for each in request.conditions)
        ) or bool(rank and rank.is_vague and rank.measure and not rank.sorts)
        own = features("bind.not_census" * (people and not is_census), "plan.unnamed" * is_unnamed)
        yield option(replace(request, subject=m.Things(layer, is_implied=True)), "plan.no_subject", own)
    shapes = [part.function for each in named if isinstance(part := getattr(each, "measure", None) or each, m.Shape)]
    visible = [layer for layer in scene.snapshot.visible_layers if not layer.data.is_table]
    if shapes and not layers:
        for layer in (each for each in visible if measures.bound(scene, m.Shape(shapes[0]), each)):
            yield option(replace(request, subject=m.Things(layer, is_implied=True)), "plan.no_subject", "rule.rare")
    elif (
        visible
        and not layers
        and not (request.columns or request.groupings)
        and ("wh" in request.clause.opening or request.figures or request.rank)
    ):
        is_near = any(isinstance(each, m.Relation) and each.kind == "near" for each in request.conditions)
        points = [layer for layer in visible if layer.shapes.kind == Kind.POINT]
        first, *rest = (
            m.Things(layer)
            for layer in (visible if is_near or not (request.conditions or request.rank) else points or visible)
        )
        if request.conditions or request.figures or (request.rank and isinstance(request.rank.measure, m.Distance)):
            yield option(
                replace(request, subject=replace(first, others=tuple(rest), is_implied=True)),
                "plan.anything",
                "plan.unnamed" * bool(request.figures),
            )


def _narrowed(scene: Scene, request: Request) -> list[Option[Request]]:
    subject = request.subject
    assert subject
    if request.clause.shares or (
        request.says("percent") and request.says("how_much")
    ):  # its conditions pick the part, and not the whole
        return [option(replace(request, subject=each.value), each.features) for each in scoped(scene, request, subject)]
    found = scoped(scene, request, subject)
    kept, is_idle = (
        list[m.Condition](),
        "attach.named" * (subject.is_single and not subject.rank and bool(request.columns)),
    )
    for condition in request.conditions:
        narrowed = [
            old.giving(new.value, new.features, is_idle)
            for old in found
            for new in conditions.narrowed(scene, old.value, condition)
        ]
        polygons = [each for each in request.groupings if isinstance(each, m.Things)]
        if narrowed or not polygons:
            found = cheapest(narrowed)
        else:
            kept.append(condition)
    return [each.giving(replace(request, subject=each.value, conditions=tuple(kept))) for each in found]


def scoped(scene: Scene, request: Request, things: m.Things) -> list[Option[m.Things]]:
    """Applies "anywhere", "in view", "the same area" and "there"."""
    if request.says("same_area") or (request.says("there") and things.layer and not things.name):
        return _in_same_area(scene, things, is_loose=not request.says("same_area"))
    places = [
        related.table
        for step in things.steps
        if isinstance(step, n.Filter) and (related := related_of(is_call(step.condition, "any")))
    ]
    is_all_of = any(
        isinstance(each, m.Relation) and each.things and each.things.is_whole and each.things.name
        for each in request.conditions
    )
    if (
        request.says("all")
        or (is_all_of and not places)
        or (request.clause.command == "zoom" and not request.says("view") and not things.rank)
    ):
        return [Option(replace(things, is_whole=True))]
    tests_view = request.says("view") and (things.name or (things.is_referent and "is" in request.clause.said))
    if tests_view and things.layer and (things.is_referent or request.figures or request.says("how_much")):
        return [Option(replace(things, scopes=(*things.scopes, VIEW)))]
    return [Option(things)]


def _in_same_area(scene: Scene, things: m.Things, *, is_loose: bool) -> list[Option[m.Things]]:
    """The previous question's view and place or, for "there", the polygon that was just shown."""
    previous = scene.previous
    if previous is None or previous.plan is None or things.layer is None:
        return []
    shown, plan = previous.things, previous.plan
    if shown.is_single and shown.kind == Kind.POLYGON and shown.layer is not things.layer:
        return conditions.narrowed(scene, things, m.Relation("in", shown))
    while plan.source.scopes[:1] and plan.source.scopes[0].name == "answer" and not any(map(tables_in, plan.steps)):
        older = next(
            (each for each in scene.earlier if each.turn and each.turn.number == plan.source.scopes[0].numbers[0]), None
        )
        if older is None or older.plan is None:
            break
        previous, plan = older, older.plan
    layer = scene.layer_of(plan)
    filters = [step for step in plan.steps if isinstance(step, n.Filter)]
    places = [
        step
        for step in filters
        if (found := related_of(is_call(step.condition, "any"))) and found.kind in ("containing", "within")
    ]
    fields = [step for step in filters if layer and any(is_listed(name, "place_fields") for name in fields_in(step))]
    if (is_loose and not places) or any(not fields_in(step) <= things.layer.columns.keys() for step in fields):
        return []
    viewed = plan.source.viewed
    box = n.Origin("box", tuple(previous.view)) if viewed == VIEW and previous.view != scene.snapshot.view else viewed
    made = replace(
        things, scopes=tuple(filter(None, [box])), steps=(*things.steps, *places, *fields), is_whole=box is None
    )
    return [Option(made, (Feature("refer.there"),) * is_loose)]


def _planned(scene: Scene, request: Request) -> Plans:
    subject, rank = request.subject, request.rank
    assert subject
    if subject.layer is None:
        yield from (
            sets.tables(scene, subject)
            if subject.is_referent
            and not (request.columns or request.figures or rank or request.groupings or request.others)
            else ()
        )
        return
    if request.clause.contrasts or (
        request.clause.keys
        and not (
            rank
            and (
                subject.rank
                or request.clause.ranks
                or request.clause.orders
                or (subject.size and not subject.is_referent)
            )
        )
    ):
        return
    if request.clause.shares or request.says("share") or (request.says("percent") and request.says("how_much")):
        yield from figures.shares(scene, request)
        return
    if any(isinstance(each, m.Things) for each in request.groupings) or request.others:
        yield from groups.per_feature(scene, request)
        return
    if subject.reach:
        yield from _anchored(scene, request, subject)
        return
    if request.groupings and (
        request.figures or not (rank or subject.rank) or (rank and (rank.sorts or not rank.measure))
    ):
        yield from groups.by_fields(scene, request)
        return
    if rank:
        if (rank := merged_rank(subject.rank, rank)) is None or subject.name:
            return
        request = replace(
            request, subject=replace(subject, rank=rank, size=None if subject.is_referent else subject.size), rank=None
        )
    subject = request.subject
    assert subject
    if subject.size and not (subject.rank or subject.is_referent or subject.name or subject.is_single or subject.steps):
        return  # a number that nothing used
    if request.groupings:
        yield from groups.top_in_each(scene, request)
    elif (subject.each and (subject.is_compared or request.says("compare"))) or comparisons.asks_change(request):
        yield from comparisons.compared(scene, request)
    elif request.figures:
        yield from figures.statistics(scene, request)
    else:
        yield from lists.listed(scene, request)


def _anchored(scene: Scene, request: Request, subject: m.Things) -> Plans:
    """ "Cafes within 100 m", of the pin or of whatever was just spoken of."""
    assert subject.reach
    for each in (
        conditions.narrowed(scene, replace(subject, reach=None), subject.reach) if subject.reach.kind == "near" else ()
    ):
        yield from (
            each.giving(plan.value, plan.features) for plan in _planned(scene, replace(request, subject=each.value))
        )
