"""Finds a question's subject, and makes all else that the question names relative to it."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product, takewhile

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding import conditions, measures
from mapchat.language.binding.paths import describes, path
from mapchat.language.clause import Clause
from mapchat.language.grammar.formulas import change_between
from mapchat.language.linking.schema_words import is_listed, words_in_name
from mapchat.language.scene import Scene
from mapchat.language.search import charge, explore, given, maybe, pick, require
from mapchat.language.trees import VIEW, conditions_of, fields_in, relation_in, tables_in
from mapchat.plan import nodes as n
from mapchat.plan.rewriting import rewritten


@dataclass(frozen=True)
class Request:
    clause: Clause
    subject: m.Things
    asked: tuple[m.Measure, ...]
    conditions: tuple[m.Condition, ...]
    groupings: tuple[m.Measure | m.Things | n.Bins, ...]
    rank: m.Rank | None
    is_for_each: bool = False


def request_of(scene: Scene, clause: Clause) -> Request:
    require(
        not (
            clause.amounts
            or clause.replaced
            or clause.contrasts
            or (clause.rates and not (clause.measures or any(each.measure for each in clause.ranks)))
        )
    )
    request = _with_share(
        _with_periods(
            Request(clause, m.Things(None), (*clause.asked,), clause.conditions, clause.groupings, clause.rank)
        )
    )
    sets = [] if _asks_a_share(clause) else [*clause.sets]
    held = [things for each in request.asked for things in _holder(each)]
    each_of = [each for each in request.groupings if isinstance(each, m.Things)]
    kinds = [each.things for each in request.groupings if isinstance(each, m.Of)]
    if len(each_of) == len(request.groupings) == 1 and pick((True, False)):
        subject, request = each_of[0], replace(request, groupings=(), is_for_each=True)
    elif sets:
        subject = pick(sets[: 1 + bool(request.asked)])
        charge("plan.second_set", 2 * (subject is not sets[0]))
        is_late = clause.order[0] != "Set" and any(
            isinstance(each, m.Of) or m.is_count(each) for each in request.asked[:1]
        )
        charge("plan.second_set", 2 * bool(is_late and held and held[0].layer is not subject.layer))
    else:
        subject = next(iter((*held, *kinds)), None) or _implied(scene, request)
    if (
        subject.is_single
        and subject.kind == Kind.POLYGON
        and sets == [subject]
        and maybe(_is_foreign(request, subject))
    ):
        charge("plan.second_set", not held)  # "the beds of Ash" are those of the hospitals in Ash
        request, sets = replace(request, conditions=(*request.conditions, m.Relation("any", subject))), []
        subject = next(iter(held), None) or _implied(scene, request)
    charge(
        "plan.merged",
        subject.name and subject.kind == Kind.POLYGON and bool(held) and held[0].layer is not subject.layer,
    )
    request = _gathered(replace(request, subject=subject), [each for each in sets if each is not subject], scene)
    return replace(request, subject=scoped(scene, clause, request.subject, request.conditions))


def _holder(measure: object) -> list[m.Things]:
    inner = measure.measure if isinstance(measure, m.Share | m.Change) else measure
    return [inner.things] if isinstance(inner, m.Figure | m.Of) and inner.things else []


def _asks_a_share(clause: Clause) -> bool:
    return bool(clause.wholes or clause.says("share") or {"percent", "how_much"} <= clause.marks)


def _with_periods(request: Request) -> Request:
    """A change runs between the ends of a range of time, which may be said apart from it."""
    for test, change in product(request.conditions, request.asked):
        if (
            isinstance(test, m.Compare)
            and not test.measure
            and isinstance(change, m.Change)
            and (dated := change_between(change, test.limit))
        ):
            asked = tuple(dated if each is change else each for each in request.asked)
            return replace(
                request, asked=asked, conditions=tuple(each for each in request.conditions if each is not test)
            )
    is_whether = request.clause.opens("is", "do") and not (request.asked or request.clause.sets)
    match request.conditions:
        case (m.Compare(m.Change(_, (_, _)) as between),) if is_whether:  # "were there more in 2024 than in 2023?"
            return replace(request, asked=(replace(between, is_fall=False),), conditions=())
    changes = [each for each in request.asked if isinstance(each, m.Change) and each.measure is None]
    if len(changes) == 1 and len(request.asked) == 2:  # "how did the total change"
        return replace(
            request, asked=tuple(replace(changes[0], measure=each) for each in request.asked if each is not changes[0])
        )
    return request


def _with_share(request: Request) -> Request:
    """The clause's conditions, and any further set, pick the part."""
    clause, asked = request.clause, request.asked
    if not _asks_a_share(clause):
        return request
    require(len(clause.wholes) < 2 and len(asked) < 2 and not any(isinstance(each, m.Figure) for each in asked))
    whole, others = next(iter(clause.wholes), None), clause.sets[not clause.wholes :]
    field = whole.measure if isinstance(whole, m.Of) else whole
    if isinstance(field, m.Field) and asked and isinstance(asked[0], m.Field):  # one field, of another
        require(not others)
        share = m.Formula("percent", asked[0], field)
        return replace(request, asked=(m.Of(share, whole.things) if isinstance(whole, m.Of) else share,))
    opening = takewhile(lambda category: category == "Cond", clause.order)  # "in 2024, what share of…"
    fronted = request.conditions[: len([*opening])] if clause.wholes and _has_a_part(request) else ()
    request = replace(request, conditions=request.conditions[len(fronted) :])
    is_of_a_place = [getattr(each, "kind", "") for each in request.conditions] == ["in"]
    charge("rule.rare", isinstance(whole, m.Field) and is_of_a_place and clause.said.isdisjoint(("is", "live", "soft")))
    groupings = (*request.groupings, whole) if isinstance(whole, m.Things) else request.groupings
    things = next(
        iter([whole] if isinstance(whole, m.Things) else [*_holder(whole), *clause.sets[: whole is None]]), None
    )
    things = things or next(
        (each for each in groupings if isinstance(each, m.Things) and isinstance(whole, m.Shape)), None
    )
    by = next(iter(asked), None) or (whole if isinstance(whole, m.Field | m.Shape) else getattr(whole, "measure", None))
    is_ground = things and (things.is_single or things in groupings)
    tests = (
        *request.conditions,
        *(m.Relation("crosses" if is_ground else _kinship(things, each), each) for each in others),
    )
    part = m.Joined("and", tests) if len(tests) > 1 else next(iter(tests), None)
    if things and things.kind > Kind.POINT and is_ground and not isinstance(by, m.Field):
        return replace(
            request, asked=(m.Of(m.Share(None, given(part)), things),), conditions=fronted, groupings=groupings
        )
    if (
        part is None and things and things.steps and not (groupings and maybe())
    ):  # "the percentage of general hospitals"
        charge("rule.rare", not things.is_implied)
        part = m.Relation("is", m.Things(things.layer, steps=things.steps[-1:]))
        things = replace(things, steps=things.steps[:-1])
    else:
        charge("rule.rare", part is None and things and things.steps)
    require(part or groupings)
    amount = m.Figure(m.SUM if by else m.COUNT, by, things)
    return replace(request, asked=(m.Share(amount, part),), conditions=fronted, groupings=groupings)


def _kinship(whole: m.Things | None, part: m.Things) -> str:
    return "any" if whole and whole.layer is not part.layer else "is"


def _has_a_part(request: Request) -> bool:
    """Whether something other than one condition can pick the part of a share."""
    clause = request.clause
    return len(request.conditions) > 1 or bool(clause.sets) or any(it.steps for it in _holder(clause.wholes[0]))


def _is_foreign(request: Request, place: m.Things) -> bool:
    """Whether all that is asked is of other layers."""
    own = (
        isinstance(each, m.Formula | m.Shape | m.Quality | m.Share | m.Distance) or place.layer in m.layers_of(each)
        for each in request.asked
    )
    return bool(request.asked) and not (any(own) or request.groupings)


def merged(first: m.Things, second: m.Things) -> m.Things | None:
    """One layer that is named twice, as in "the school names of the schools with…"."""
    if first.layer is not second.layer or first == second:
        return first if first == second else None
    if first.layer is None or first.reach or second.reach:
        return None
    if first.is_bare or second.is_bare:
        return replace(second if first.is_bare else first, is_implied=first.is_implied and second.is_implied)
    if first.others or second.others or second.scopes or second.name or first.name or (first.rank and second.rank):
        return None
    steps = tuple(dict.fromkeys((*first.steps, *second.steps)))
    is_rival = any(fields_in(a) & fields_in(b) and a != b for a in first.steps for b in second.steps)
    return None if is_rival else replace(first, steps=steps, rank=first.rank or second.rank, is_implied=False)


def _gathered(request: Request, sets: list[m.Things], scene: Scene) -> Request:
    """Whatever is of the subject's own layer becomes part of it. Any other set is something that each feature has."""
    subject, others = request.subject, []

    def absorbs(things: m.Things) -> bool:
        nonlocal subject
        both = None if things.is_nearest and things != subject else merged(subject, things)
        charge("plan.merged", both and things != request.subject)
        subject = both or subject
        return both is not None

    def loosened(measure: m.Measure) -> m.Measure:
        if isinstance(measure, m.Share | m.Change) and measure.measure:
            return replace(measure, measure=loosened(measure.measure))
        if isinstance(measure, m.Figure | m.Of) and measure.things and absorbs(measure.things):
            return replace(measure, things=None) if isinstance(measure, m.Figure) else given(measure.measure)
        return measure

    others = [each for each in sets if not absorbs(each)]
    asked = [loosened(each) for each in request.asked]
    groupings = [loosened(each) if isinstance(each, m.Of) else each for each in request.groupings]
    kept = tuple(each for each in groupings if not (isinstance(each, m.Things) and absorbs(each)))
    tests = [*request.conditions]
    if request.is_for_each and len(asked) == 1 and isinstance(first := asked[0], m.Figure | m.Of) and first.things:
        parts = [each for each in request.clause.order if each in ("Figure", "Of", "Cond", "Grouping")]
        is_between = parts[:1] != ["Cond"] and parts[-1:] == ["Grouping"]  # "shops near a park, per town"
        own = given(first.things).layer
        for test in [each for each in tests if own in m.layers_of(each)[:1] or (is_between and not m.layers_of(each))]:
            asked = [
                first := replace(
                    first, things=conditions.narrowed(scene, given(first.things), tests.pop(tests.index(test)))
                )
            ]
    fields = [each for each in asked[:1] if isinstance(each, m.Field | m.Figure) and not _holder(each)]
    owners = [layer for each in fields for layer in m.layers_of(each)[:1] if layer is not subject.layer]
    if request.is_for_each and owners and tests and not others:  # the conditions may be on the rows that are totalled
        is_theirs = "live" in request.clause.said or maybe(subject.layer not in m.layers_of(fields[0]))
        others = [m.Things(owners[0])] * is_theirs
    for things in others:
        for test in [
            each for each in tests if request.is_for_each and explore(conditions.narrowed, scene, things, each)
        ]:
            things = conditions.narrowed(scene, things, tests.pop(tests.index(test)))
        asked = _attached(request, subject, things, asked)
    is_for_each = request.is_for_each or len(kept) < len(groupings) or request.clause.says("each")
    return replace(
        request, subject=subject, asked=(*asked,), conditions=(*tests,), groupings=kept, is_for_each=is_for_each
    )


def _attached(request: Request, subject: m.Things, things: m.Things, asked: list[m.Measure]) -> list[m.Measure]:
    """The measures that are of the things, or to them, with them in their place."""

    def of(measure: m.Measure) -> m.Measure:
        inner = measure.measure if isinstance(measure, m.Figure) else measure
        is_length = isinstance(inner, m.Shape) and inner.function == "length" and inner.unit and things.is_single
        if inner == m.Distance() or (is_length and subject.is_single):
            far = m.Of(m.Distance(), things) if things.is_nearest and not subject.is_single else m.Distance(things)
            return replace(measure, measure=m.Distance(things)) if isinstance(measure, m.Figure) else far
        layers = m.layers_of(measure)
        if _holder(measure) or (subject.layer in layers and (things.layer not in layers or pick((True, False)))):
            return measure
        charge("plan.merged", subject.layer in layers and request.is_for_each)
        return replace(measure, things=things) if isinstance(measure, m.Figure) else m.Of(measure, things)

    found = [of(each) for each in asked]
    is_far = any(isinstance(part, m.Distance) for each in found for part in m.walk(each))
    charge("plan.second_set", not (request.is_for_each or is_far))
    if found != asked and (is_far or not things.is_nearest):
        return found
    is_counted = request.is_for_each and not things.rank and maybe(not asked)
    charge("rule.loose", is_counted)
    if is_counted and request.clause.says("how_much") and things.kind > Kind.POINT:
        return [m.Figure(m.SUM, m.Shape("length" if things.kind == Kind.LINE else "area"), things)]
    return [*found, m.amount_of(things) if is_counted else m.Of(None, things)]


def _implied(scene: Scene, request: Request) -> m.Things:
    """With no noun, the subject is a layer that has the fields, or else anything on the map."""
    clause, rank = request.clause, request.rank
    named = [*request.asked, rank, *request.conditions, *request.groupings]
    counted = [
        things.layer for part in named for each in m.walk(part) if m.is_count(each) for things in m.things_in(each)
    ]
    owners = [m.things_in(part)[:1] if isinstance(part, m.Rank) and m.links_in(part) else [] for part in named]
    found = [[it.layer for it in own] or m.layers_of(part) for part, own in zip(named, owners, strict=True)]
    layers = [*dict.fromkeys(filter(None, chain(*found, counted)))]
    require(request.asked or not clause.opens("count"))  # "how many" was taken into a condition
    visible = scene.drawn
    shapes = [part for each in named for part in m.walk(each) if isinstance(part, m.Shape)]
    if shapes and not layers:
        charge("rule.rare")
        layers = [each for each in visible if explore(measures.bound, scene, shapes[0], each)]
    elif any(isinstance(each, m.Formula) and isinstance(each.right, m.Shape) for each in request.asked):
        layers = [*dict.fromkeys([*(each for each in visible if each.shapes.kind == Kind.POLYGON), *layers])]
    described = [each for each in visible if layers and describes(scene, layers[0], each)]
    layers = [*described, *layers[not request.asked :]] if described else layers  # features, and not rows, are listed
    if layers:
        layer = pick(layers[:5])
        links = [link for part in named for link in m.links_in(part) if link.layer is layer]
        is_census = is_listed(layer.name, "census_units") or layer.shapes.kind == Kind.POLYGON
        is_counted = (
            m.Figure(m.COUNT) in request.asked
            and not request.groupings
            and not any(isinstance(each, m.Equals | m.Has) for each in request.conditions)
        )
        charge("plan.no_subject")
        charge("bind.not_census", not is_census and any("population" in words_in_name(link.field) for link in links))
        charge("plan.unnamed", is_counted or (rank and rank.is_vague and rank.measure and not rank.sorts))
        return m.Things(layer, is_implied=True)
    require(
        all(map(m.is_count, request.asked)) and not request.groupings and (clause.opens("wh") or request.asked or rank)
    )
    require(not clause.opens("who"))
    tables = [each.things for each in request.conditions if isinstance(each, m.Relation) and each.things]
    if tables and tables[0].kind == Kind.NONE:  # "what did they write?": a layer that has their key
        charge("plan.anything")
        layer = pick(scene.vocabularies)
        require(not path(scene, layer, tables[0].layer, m.Relation("any")).onward)
        return m.Things(layer, is_implied=True)
    if tables and [getattr(each, "kind", "") for each in request.conditions] == ["borders"]:
        return m.Things(tables[0].own, is_implied=True)
    require(request.conditions or request.asked or (rank and isinstance(rank.measure, m.Distance)))
    is_near = any(getattr(each, "kind", "") == "near" for each in request.conditions)
    points = [
        layer for layer in visible if layer.shapes.kind == Kind.POINT and not is_near and (request.conditions or rank)
    ]
    charge("plan.anything")
    charge("plan.unnamed", bool(request.asked))
    return m.union_of([m.Things(layer) for layer in given(points or visible or None)], is_implied=True)


def scoped(scene: Scene, clause: Clause, things: m.Things, tests: tuple[m.Condition, ...]) -> m.Things:
    """Applies "anywhere", "in view", "the same area" and "there"."""
    if clause.says("same_area") or (clause.says("there") and things.layer and not things.name):
        return _in_same_area(scene, things, is_loose=not clause.says("same_area"))
    shown = scene.previous.things if scene.previous and clause.opens("and") and clause.reports else None
    is_about_a_place = shown and shown.kind == Kind.POLYGON and shown.layer is not things.layer
    if maybe(is_about_a_place and things.layer and not (things.scopes or tests or any(map(tables_in, things.steps)))):
        return _in_same_area(scene, things, is_loose=True)  # "and how many schools?"
    last = scene.previous.things if scene.previous and not (tests or clause.ranks or clause.groupings) else None
    if last and maybe(things.is_bare and last.layer not in (None, things.layer) and clause.said & {"wh", "count"}):
        charge("refer.related")  # "who were the riders?"
        return conditions.narrowed(scene, things, m.Relation("any", last))
    charge(
        "fresh.fragment",
        last and things.is_bare and last.layer is not things.layer and clause.opens("who") and not clause.reports,
    )
    is_all_of = any(each.is_whole and each.name for test in tests for each in m.things_in(test))
    is_zoom = clause.command == "zoom" and not (clause.says("view") or things.rank)
    if clause.says("all") or is_zoom or (is_all_of and not any(map(relation_in, conditions_of(things.steps)))):
        return replace(things, is_whole=True)
    is_cut = things.name and (
        clause.stats or clause.says("how_much", "count") or any(isinstance(each, m.Figure) for each in clause.measures)
    )
    if clause.says("view") and things.kind == Kind.NONE:  # a table is in view through the layer that it refers to
        return replace(things, steps=tuple(rewritten(step, partial(_in_view, scene)) for step in things.steps))
    if (
        clause.says("view")
        and things.layer
        and (is_cut or (things.is_referent and (things.name or "is" in clause.said)))
    ):
        return replace(things, scopes=(*things.scopes, VIEW))
    return things


def _in_view(scene: Scene, node: n.Node) -> n.Node | None:
    is_drawn = isinstance(node, n.Source) and not node.scopes and scene.layer_of(n.Pipeline(node)) in scene.drawn
    return replace(node, scopes=(VIEW,)) if is_drawn and isinstance(node, n.Source) else None


def _in_same_area(scene: Scene, things: m.Things, *, is_loose: bool) -> m.Things:
    """The previous question's view and place or, for "there", the polygon that was just shown."""
    previous = given(scene.previous)
    shown, plan = previous.things, given(previous.plan)
    is_place = shown.kind == Kind.POLYGON or (shown.is_single and things.kind == Kind.NONE)
    if is_loose and shown.is_single and shown.layer is things.layer and things.is_bare:
        charge("refer.there")
        return shown
    if (shown.is_single or is_loose) and is_place and shown.layer is not things.layer:
        charge("refer.there", is_loose)
        return conditions.narrowed(scene, things, m.Relation("in", shown))
    for older in scene.earlier:  # "those" are where they were first found
        if older.plan and older.things.scopes == plan.source.scopes and not any(map(tables_in, plan.steps)):
            previous, plan = older, older.plan
    places = [test for test in conditions_of(plan.steps) if relation_in(test, "containing", "within")]
    fields = [
        test for test in conditions_of(plan.steps) if any(is_listed(name, "place_fields") for name in fields_in(test))
    ]
    require((places or not is_loose) and all(fields_in(test) <= things.own.columns.keys() for test in fields))
    charge("refer.there", is_loose)
    viewed = plan.source.viewed
    box = n.Origin("box", tuple(previous.view)) if viewed == VIEW and previous.view != scene.snapshot.view else viewed
    steps = (*things.steps, *map(n.Filter, (*places, *fields)))
    return replace(things, scopes=tuple(filter(None, [box])), steps=steps, is_whole=box is None)
