"""Adds, changes or drops one condition of an earlier question."""

from dataclasses import replace

from mapchat.language import meaning as m
from mapchat.language.binding import conditions, limits, measures
from mapchat.language.binding.sets import is_named
from mapchat.language.binding.values import chosen, value_of
from mapchat.language.clause import Clause
from mapchat.language.editing import lists, subjects
from mapchat.language.linking.schema_words import is_listed, year_in, years_in
from mapchat.language.queries.query import Query
from mapchat.language.queries.writing import rows_of
from mapchat.language.scene import Scene, measures_distance
from mapchat.language.search import charge, explore, given, maybe, pick, require
from mapchat.language.trees import (
    N,
    all_tables,
    call,
    conditions_of,
    equated,
    fields_in,
    is_figure,
    joined,
    negated,
    positive,
    relation_in,
    replaced,
    tables_in,
    unlisted,
)
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.rewriting import rewritten, with_parts
from mapchat.project.map_layer import MapLayer

_PICKS = (n.Filter, n.Named, n.Rows, n.Union)


def swapped(node: N, old: n.Expression, new: list[n.Expression]) -> N:
    """With others in the place of a condition, whether it is a step, part of a figure or a test of groups."""

    def change(part: n.Node) -> n.Node | None:
        if isinstance(part, n.Pipeline) and n.Filter(old) in part.steps:
            steps = (each for step in part.steps for each in (map(n.Filter, new) if step == n.Filter(old) else [step]))
            return replace(part, steps=tuple(dict.fromkeys(steps)))
        if isinstance(part, n.Call) and part.where and old in (tests := n.conjuncts(part.where)):
            tests = [each for test in tests for each in (new if test == old else [test])]
            return replace(part, where=joined("and", given(tests or None)))
        if isinstance(part, Query) and old in part.having:
            return replace(part, having=(*(each for each in part.having if each != old), *new))
        return None

    return rewritten(node, change)


def sites(scene: Scene, query: Query) -> list[tuple[n.Expression, MapLayer | None, bool]]:
    """Each condition with its layer, and whether it is on another table than the subject. The latest come first."""
    own = [*conditions_of(query.rows.steps), *_wheres(query), *query.having]
    found = [(test, scene.layer_of(query.rows), False) for test in reversed(own)]
    return found + [
        (test, scene.layer_of(table), True)
        for table in all_tables(query)[1:]
        for test in reversed(conditions_of(table.steps))
    ]


def _wheres(query: Query) -> list[n.Expression]:
    calls = (part for each in query.columns for part in n.walk(each, into_tables=False) if isinstance(part, n.Call))
    return [test for each in calls if each.where for test in n.conjuncts(each.where)]


def is_distance(condition: n.Node) -> bool:
    return any(map(measures_distance, n.walk(condition, into_tables=False)))


def _is_a_place(condition: n.Expression) -> bool:
    sides = equated(positive(condition))
    is_field = sides and is_listed(getattr(sides[0], "name", ""), "place_fields")
    return bool(is_field or relation_in(positive(condition), "containing", "wholly containing"))


def _is_same_topic(scene: Scene, old: n.Expression, new: n.Expression) -> bool:
    """Whether two conditions test the same thing, so that the new one may take the old one's place."""
    old, new = (getattr(is_call(each, "or", "versus"), "arguments", [each])[0] for each in map(positive, (old, new)))
    tables = [tables_in(each) for each in (old, new)]
    layers = [[scene.layer_of(table) for table in each] for each in tables]
    are_named = all(each and is_named(each[0]) for each in tables)
    if _is_a_place(old) and _is_a_place(new):
        return not all(tables) or layers[0] == layers[1] or are_named or not any(map(is_named, tables[0] + tables[1]))
    if any(tables):
        is_same = tables[0] == tables[1] or (
            layers[0] == layers[1]
            and (are_named or not is_distance(old))
            and getattr(relation_in(old), "keys", 0) == getattr(relation_in(new), "keys", 1)
            and all(each[0].steps for each in tables)
        )
        return is_same and is_distance(old) == is_distance(new)
    if (period := _period_tested(old)) and period == _period_tested(new):
        return True
    are_kinds = all(own and all(is_listed(name, "noun_fields") for name in own) for own in map(fields_in, (old, new)))
    return are_kinds or getattr(old, "arguments", (0,))[:1] == getattr(new, "arguments", (1,))[:1]


def _period_tested(test: n.Expression) -> n.Expression | None:
    """The field whose year, quarter or month it picks."""
    subject, values = equated(test) or (None, ())
    found = is_call(subject, "quarter")
    return (found.arguments[0] if found else subject) if values and all(years_in(each) for each in values) else None


def with_condition(scene: Scene, clause: Clause, condition: m.Condition, query: Query) -> Query:
    if (
        isinstance(condition, m.Relation)
        and condition.things
        and maybe(condition.kind in ("any", "in") and not condition.role)
    ):
        return subjects.with_target(scene, clause, condition.things, query, is_sure=True)  # "and from the library?"
    require(
        not (
            getattr(condition, "kind", "") == "any"
            and "of" in clause.said
            and "indefinite" in clause.said
            and scene.measured_to
        )
    )
    match condition:
        case m.Compare(None, m.Limit("" | "=", (m.Number(year),))) if maybe(_yearly_fields(query)):
            charge("edit.change")
            return of_another_year(scene, query, int(year))
        case m.Compare(m.Change(None, ()) as change, by) if shown := _changes_in(query):  # "which went down?"
            layer = scene.own(query.rows)
            value = value_of(scene, call("inverse", shown[0]) if change.is_fall else shown[0], layer)
            return with_test(scene, clause, query, query.rows, limits.compared(scene, value, by, layer))
    limit = getattr(condition, "limit", None) or getattr(condition, "distance", None)
    table = pick(each for each in all_tables(query) if each is query.rows or not is_named(each))
    charge("attach.named", is_named(table) and isinstance(condition, m.Relation) and condition.kind == "any")
    is_counted = any(table in tables_in(each) for each in (*query.columns, query.order) if each)
    charge("edit.target", table is not query.rows and (not is_counted or 0.3))
    is_bare = limit and (
        (not limit.operator and not (clause.says("only") and limits.is_time(limit)))
        or (limit.operator == "=" and clause.says("instead") and "to" in clause.said)
    )
    for test in n.conjuncts(conditions.bound(scene, condition, scene.own(table))):
        query = with_test(scene, clause, query, table, test, keeps_comparison=bool(is_bare))
        table = given(next((each for each in all_tables(query) if each.source == table.source), None))
    return query


def with_test(
    scene: Scene, clause: Clause, query: Query, table: n.Pipeline, new: n.Expression, *, keeps_comparison: bool = False
) -> Query:
    is_main = table is query.rows
    is_counted = any(getattr(related_of(each), "table", None) == table for each in query.columns)
    wheres = _wheres(query) * (is_main or is_counted)
    tests = [*conditions_of(table.steps), *wheres, *query.having * is_main]
    changes = _changes_in(query)
    if (
        changes
        and (span := is_call(new, "between"))
        and len(ends := [*dict.fromkeys(_wheres(replace(query, columns=(changes[0],))))]) == 2
    ):
        charge("edit.change")  # the two periods of a change
        new_ends: dict[n.Node, n.Node] = {
            old: call("=", span.arguments[0], end) for old, end in zip(ends, span.arguments[1:], strict=True)
        }
        return rewritten(query, lambda part: new_ends.get(part))
    old = next((each for each in reversed(tests) if _is_same_topic(scene, each, unlisted(new))), None)
    distances = [each for each in tests if is_distance(each)]
    if old is None and clause.says("instead") and is_distance(new) and len(distances) == 1:
        charge("edit.unlike")  # "what about within 1 km of a school?"
        old = distances[0]
    elif old is None and "in_place" in clause.said and len(tests) == 1:
        charge("edit.unlike")
        old = tests[0]
    elif old is not None and (rest := lists.without(old, lists.items_in(*clause.replaced))) and positive(old) == old:
        new = joined("or", [rest, new])  # "B instead of C", after "A or C"
    elif old is not None and _lengthens_a_denial(clause, old, new):
        new = negated(joined("or", [positive(old), new]))
    elif clause.opens("or") and tests:
        old = old or tests[-1]
        new = joined("or", [old, new])
    elif old is None and _brings_more_in(clause) and is_main and tests:
        require(len(tests) == 1)  # with more, it is not plain which of them the others have to meet
        old, new = tests[0], joined("or", [tests[0], new])
    elif old is not None and old != new:
        old, new = (old, changed) if (changed := in_place_of(clause, old, new, keeps_comparison)) else (None, new)
    if clause.says("same_time"):
        new = _in_year_of(given(old), new)
    if old is not None and old != new:
        require(not (changes and old in wheres) or equated(new))  # each end of a change is one period
        charge("edit.change")
        return (
            swapped(query, old, [new])
            if is_main or old in wheres
            else replaced(query, table, swapped(table, old, [new]))
        )
    charge("edit.add")
    charge("edit.unlike", old == new)
    if is_figure(new):
        require(query.keys and is_main)
        return replace(query, having=(*query.having, new))
    # With a share, it could be meant for the part or for the whole.
    require(
        not any(is_call(each, "share_of") for each in query.columns)
        or _is_a_place(new)
        or clause.says("only")
        or "among" in clause.said
        or clause.opens("in", "at", "during")
        or query.keys
    )
    if (
        is_main
        and (clause.said & {"ones", "pronoun"} or clause.opens("which"))
        and not clause.says("instead")
        and query.order
        and (query.order.count or 0) > 1
        and not query.keys
    ):
        return replace(query, rows=rows_of(query).then(n.Filter(new)), order=None)  # of the top few
    at = (
        len(table.steps)
        if is_main
        else max((at + 1 for at, step in enumerate(table.steps) if isinstance(step, _PICKS)), default=0)
    )
    added = n.Pipeline(table.source, tuple(dict.fromkeys((*table.steps[:at], n.Filter(new), *table.steps[at:]))))
    return (
        replace(query, rows=added)
        if is_main
        else with_parts(
            query, lambda part: part if part is query.rows and part == table else added if part == table else None
        )
    )


def _lengthens_a_denial(clause: Clause, old: n.Expression, new: n.Expression) -> bool:
    """After "not high schools", "or middle schools" and "middle too" leave those out as well."""
    is_added = (
        (clause.opens("or") or clause.says("also")) and not clause.says("instead") and "widens" not in clause.said
    )
    return is_added and positive(old) != old and bool(equated(positive(old)) and equated(new))


def _brings_more_in(clause: Clause) -> bool:
    """ "Include the private schools" gives more features, where "also with a pool" gives fewer."""
    is_of_features = any(each.steps for each in clause.sets) or (clause.conditions and "ones" in clause.said)
    return bool(clause.opens("widens") and is_of_features and not clause.says("only"))


def _changes_in(query: Query) -> list[n.Expression]:
    shown = (*query.columns, *([query.order.key] if query.order else []))
    return [each for each in shown if is_call(each, "change", "percent_change")]


def _yearly_fields(query: Query) -> set[n.Name]:
    return {part for part in n.walk(query) if isinstance(part, n.Name) and year_in(part.name)}


def of_another_year(scene: Scene, query: Query, year: int) -> Query:
    """With the fields whose names differ only in that."""
    names = _yearly_fields(query)
    require(len(years := {year_in(each.name) for each in names}) == 1)
    others: dict[n.Node, n.Node] = {each: n.Name(each.name.replace(str(*years), str(year))) for each in names}
    stored = {n.Name(name) for layer in scene.vocabularies for name in layer.columns}
    require(stored.issuperset(others.values()))
    return rewritten(query, lambda part: others.get(part))


def _in_year_of(old: n.Expression, new: n.Expression) -> n.Expression:
    """The old dates, which have to be of one year, in the year of the new condition."""
    olds, news = years_in(old), years_in(new)
    require(len(olds) == len(news) == 1)

    def change(part: n.Node) -> n.Node | None:
        return n.Literal(str(part.value).replace(str(*olds), str(*news))) if isinstance(part, n.Literal) else None

    return rewritten(old, change)


def in_place_of(
    clause: Clause, old: n.Expression, new: n.Expression, keeps_comparison: bool = False
) -> n.Expression | None:
    """What the old condition becomes. None if the new one goes beside it."""
    if (
        keeps_comparison
        and not clause.says("also")
        and len(amounts := amounts_in(new)) == len(own := amounts_in(old)) == 1
    ):
        return replaced(old, own[0], amounts[0])
    is_negative, core = (positive(old) != old, positive(new) != new), unlisted(positive(new))
    if not is_distance(new) and (equated(core) or relation_in(core) or is_call(core, "or")):
        if any(is_negative):
            return new if clause.says("instead") or positive(old) == positive(new) else None
        if clause.says("also") and relation_in(core, "crossing", "bordering", "inside") and "widens" not in clause.said:
            return None  # a feature can cross both
        return joined("or", [old, new]) if clause.says("also") else new
    if tables_in(old) != tables_in(new) and (
        clause.says("also") or (clause.opens("and") and amounts_in(old) != amounts_in(new))
    ):
        return None
    directions = [getattr(positive(each), "function", "")[:1] for each in (old, new)]
    is_other_end = (directions[0] != directions[1] or is_negative[0] != is_negative[1]) and amounts_in(
        old
    ) != amounts_in(new)
    narrows = clause.says("also", "only") or clause.opens("and") or (is_negative[1] and clause.opens("not", "without"))
    return None if is_other_end and narrows and not clause.says("instead") else new


def amounts_in(node: n.Node) -> list[n.Expression]:
    """The numbers that it compares with or measures by, and its years."""
    found: list[n.Expression] = []
    for part in n.walk(node, into_tables=False):
        operands = getattr(is_call(part, ">", ">=", "<", "<=", "=", "!=", "between"), "arguments", ())[1:]
        for each in n.children(part) if isinstance(part, n.Related | n.Buffer | n.Nearest | n.Bins) else operands:
            text = str(each.value).replace(".", "").replace("-", "") if isinstance(each, n.Literal) else ""
            found += (
                [each]
                if isinstance(each, n.Quantity | n.Literal) and (isinstance(each, n.Quantity) or text.isdigit())
                else []
            )
    return found


def speaks_of(scene: Scene, mention: object, node: n.Node, layer: MapLayer | None) -> bool:
    """Whether the node is about what was mentioned. If so, the features of reading it that way are charged."""
    parts = [*n.walk(node)]
    texts = {part for part in parts if isinstance(part, n.Literal)}
    match mention:
        case m.Things(own, _, steps):
            is_same = bool(texts & {part for step in steps for part in n.walk(step)})
            tables = [table for table in all_tables(node) if scene.layer_of(table) is own]
            return any({*steps} <= {*table.steps} or is_same for table in tables) or (
                own is layer and (is_same or node in conditions_of(steps))
            )
        case m.Relation(things=None) | m.Distance(None):
            return is_distance(node)
        case m.Relation(things=inner) | m.Not(inner) | m.Distance(inner) | m.Of(m.Distance(), inner):
            return speaks_of(scene, inner, node, layer)
        case m.Of() | m.Figure() | m.Compare() if held := mention.measure or getattr(mention, "things", None):
            return speaks_of(scene, held, node, layer)
        case m.Field(links) | m.Equals(links) | m.Has(links):
            read = {part.name.rpartition(".")[2] for part in parts if isinstance(part, n.Name)}
            found = [k for k in links if k.field in read and (not k.values or texts & {*map(n.Literal, k.values)})]
            return bool(found and chosen(links, found[:1]))
        case m.Shape() | m.Quality() | m.Period() if layer:
            values = [each.value for each in explore(measures.bound, scene, mention, layer)]
            return any(
                each in parts or (isinstance(mention, m.Period) and fields_in(each) & fields_in(node))
                for each in values
            )
    return False


def is_used(scene: Scene, mention: object, query: Query) -> bool:
    layer = scene.layer_of(query.rows)
    return any(each.value for each in explore(speaks_of, scene, mention, query, layer))


def dropped(scene: Scene, mention: object, query: Query) -> Query:
    """With no mention, the last condition goes."""
    found = sites(scene, query)
    if shorter := _without_an_item(mention, found, query):
        charge("edit.change")
        charge("edit.drop")
        return shorter
    if isinstance(mention, m.Things) and mention.layer is scene.layer_of(query.rows):
        require(len(mention.steps) < 2)  # "ignore cafes with no name" leaves those out
    found = [each for each in found if speaks_of(scene, mention, *each[:2])] if mention else found[:1]
    require(found)
    charge("edit.change")
    charge("edit.drop", mention is not None)
    is_inner = isinstance(mention, m.Field | m.Has)  # a field goes from the table that has it
    for test, _, _ in [each for each in found if (not tables_in(each[0]) if is_inner else not each[2])] or found:
        query = swapped(query, test, [])
    return query


def _without_an_item(
    mention: object, found: list[tuple[n.Expression, MapLayer | None, bool]], query: Query
) -> Query | None:
    """After "in Ash and Birch", "drop Birch" leaves Ash."""
    items = lists.items_in(mention) if mention else frozenset()
    rests = ((test, lists.without(test, items)) for test, _, _ in found if items)
    return next((swapped(query, test, [rest]) for test, rest in rests if rest), None)


def is_left_out(scene: Scene, mention: object, query: Query) -> bool:
    """Whether a condition denies those values or places."""
    items = lists.items_in(mention)
    return any(positive(test) != test and items & lists.items_of(test) for test, _, _ in sites(scene, query))


def of_any(scene: Scene, things: m.Things, query: Query) -> Query:
    """Without the conditions on a layer that it refers to."""
    table = pick(
        each for each in all_tables(query)[1:] if scene.layer_of(each) is things.layer and conditions_of(each.steps)
    )
    charge("edit.change")
    charge("edit.drop")
    return replaced(query, table, replace(table, steps=tuple(it for it in table.steps if not isinstance(it, n.Filter))))


def without_places(query: Query) -> Query:
    charge("edit.change")
    steps = (step for step in query.rows.steps if not (isinstance(step, n.Filter) and _is_a_place(step.condition)))
    return replace(query, rows=replace(query.rows, steps=tuple(steps)))


def the_rest(query: Query) -> Query:
    """The subject's features that failed the last condition, or that the ranking left out."""
    charge("edit.add")
    if query.order and query.order.count:
        return replace(query, order=replace(query.order, count=None, skip=query.order.skip + query.order.count))
    last = pick(conditions_of(query.rows.steps)[-1:])
    return swapped(query, last, [negated(last)])


def restored(scene: Scene, mention: object, query: Query) -> Query:
    """Features that were left out are let in again, or a condition that was dropped comes back."""
    spoken = [each for each in sites(scene, query) if speaks_of(scene, mention, *each[:2])]
    if spoken:
        require((positive(spoken[0][0]) != spoken[0][0]) != isinstance(mention, m.Not))
        return dropped(scene, mention, query)
    layer = scene.layer_of(query.rows)
    older = (each.plan for each in scene.earlier if each.plan and scene.layer_of(each.plan) is layer)
    tests = (test for plan in older for test in conditions_of(plan.steps) if speaks_of(scene, mention, test, layer))
    charge("edit.change")
    return replace(query, rows=query.rows.then(n.Filter(given(next(tests, None)))))
