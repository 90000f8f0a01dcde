"""Applies each part of a fragment to the previous question, in turn."""

from dataclasses import replace

from mapchat.language import meaning as m
from mapchat.language.binding import sets
from mapchat.language.clause import Clause
from mapchat.language.editing import amounts, filters, reports, subjects
from mapchat.language.linking.schema_words import year_in
from mapchat.language.planning.questions import beside_each_other, compared
from mapchat.language.planning.shaping import with_percentages
from mapchat.language.queries.query import Query
from mapchat.language.queries.recovering import queries_of
from mapchat.language.scene import Scene
from mapchat.language.search import charge, given, maybe, require, was_charged
from mapchat.language.trees import VIEW, call, tables_in, total
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.rewriting import rewritten
from mapchat.plan.units import UNITS


def edited(scene: Scene, clause: Clause) -> list[Query]:
    """Each side of a comparison is changed, except one that lacks what is to be replaced."""
    previous = given(scene.previous)
    if len(clause.wholes) == 1 and clause.says("that", "percent"):  # "what share of the population is that?"
        whole, last = clause.wholes[0], scene.remembered("queries", lambda: queries_of(scene, previous))[0]
        require(whole == m.amount_of(m.Things(scene.layer_of(last.rows))) or filters.is_used(scene, whole, last))
        clause = replace(clause, wholes=(), marks=clause.marks | {"percent"})
    require(not (clause.command or clause.wholes or clause.contrasts or clause.says("same_area")))
    require(clause.says("instead") or not any(each.is_referent and not each.is_single for each in clause.sets))
    # A question about "those" is about exactly those.
    is_of_those = any(getattr(each, "kind", "") == "any" for each in clause.conditions)
    is_of_those = clause.says("those") or (is_of_those and "pronoun" in clause.said and clause.opens("count"))
    require(not (is_of_those and clause.is_opened and not clause.groupings))
    old = scene.remembered("queries", lambda: queries_of(scene, previous))
    spoken = [
        each
        for each in old
        if all(
            filters.is_used(scene, it, each) for it in clause.replaced if isinstance(it, m.Field | m.Equals | m.Things)
        )
    ]
    require(spoken and (scene.selection or n.Origin("selection") not in old[0].rows.source.scopes))
    new = [_scoped(clause, _applied(scene, clause, each)) if each in spoken else each for each in old]
    new = [*dict.fromkeys(side for each in new for side in compared(each, "versus"))]
    require(not (clause.says("compare") and clause.conditions and "versus" in clause.said) or len(new) > 1)
    if clause.says("against"):
        require(len(old) == 1 and new != old)
        new = beside_each_other([*old, *new])
    require(len(new) >= len(old) and (new != old or clause.marks or clause.unit or "selected" in clause.said))
    charge("edit.any")
    return new


def _scoped(clause: Clause, query: Query) -> Query:
    """A narrowing or a new report stays with the view that was asked about. Any other change takes today's."""
    keeps_view = was_charged("edit.add", "edit.report") or (clause.is_empty and clause.unit)
    if not keeps_view or was_charged("edit.subject", "edit.target", "edit.change") or clause.says("now", "view"):
        query = rewritten(query, lambda node: VIEW if isinstance(node, n.Origin) and node.name == "box" else None)
    if clause.says("all"):
        return rewritten(
            query,
            lambda node: (
                replace(node, scopes=()) if isinstance(node, n.Source) and node.scopes == (node.viewed,) else None
            ),
        )
    source = query.rows.source
    is_whole = not source.scopes and not any(isinstance(step, n.Named | n.Rows) for step in query.rows.steps)
    if clause.says("view") and is_whole and source.origin.name not in n.BUILT_IN_TABLES:
        return replace(query, rows=replace(query.rows, source=replace(source, scopes=(VIEW,))))
    return query


def _tests(scene: Scene, query: Query) -> set[n.Expression]:
    """Its conditions, but for those on other tables, which change along with them."""
    return {test for test, _, _ in filters.sites(scene, query) if not tables_in(test)}


def _applied(scene: Scene, clause: Clause, query: Query) -> Query:
    mentions: list[object] = [*clause.sets, *clause.measures, *clause.conditions]
    has_more = clause.ranks or clause.groupings or clause.rates
    if clause.says("any", "drop"):  # "any surface", "all types together", "forget the district"
        require(
            not (has_more or clause.amounts)
            and {*clause.stats} <= {m.SUM}
            and (mentions or clause.says("clause_word", "that"))
        )
        if clause.says("any") and clause.order == ("mark", "Set") and clause.sets[0].is_bare:  # "any camera"
            return filters.of_any(scene, clause.sets[0], query)
        is_subject = any(each.layer is scene.layer_of(query.rows) for each in clause.sets)
        require(not (clause.says("drop") and is_subject and clause.conditions))  # those features are to be left out
        require(clause.says("drop") or (len(clause.measures) == len(mentions) > 0 and not clause.is_opened))
        for mention in mentions or [None]:
            query = filters.dropped(scene, mention, query)
        return query
    is_let_in = "widens" in clause.said and len(mentions) == 1 and filters.is_left_out(scene, mentions[0], query)
    if is_let_in and not isinstance(mentions[0], m.Not):  # "include Ash", after "outside Ash"
        require(not (has_more or clause.amounts or clause.reports))
        return filters.dropped(scene, mentions[0], query)
    if clause.says("restore"):
        require(len(mentions) == 1 and not (has_more or clause.amounts))
        return filters.restored(scene, mentions[0], query)
    years = {year_in(link.field) for each in clause.measures for link in m.links_in(each)[:1]}
    if clause.says("instead") and len(mentions) == 1 and (year := next(iter(years), None)) and maybe(not has_more):
        charge("edit.change")  # "use the 2020 population instead"
        changed = filters.of_another_year(scene, query, year)
        return given(changed if filters.is_used(scene, mentions[0], changed) else None)
    if clause.amounts:
        require(
            len(clause.amounts) == 1 and len(mentions) < 2 and not (has_more or clause.stats or clause.says("count"))
        )
        require(not any(isinstance(each, m.Not) for each in mentions))  # it would only name the topic, and be lost
        return amounts.with_amount(scene, clause, next(iter(mentions), None), query)
    require(
        not clause.says("clause_word", "details", "distinct", "there") and (query.keys or not clause.says("common"))
    )
    require(not clause.says("how_much") or (clause.says("that") and query.has_figures))
    if (
        "use" in clause.said
        and mentions
        and not (has_more or clause.stats)
        and all(filters.is_used(scene, each, query) for each in mentions)
    ):
        return query
    require(not clause.is_empty or clause.says("rest", "now", "view", "all", "instead", "percent") or clause.unit)
    query = _with_rates_per(clause.unit, query) if clause.unit in UNITS else query
    query = filters.the_rest(query) if clause.says("rest") else query
    query = filters.without_places(query) if "wide" in clause.said else query  # "and citywide?"
    sized = [
        it for it in clause.sets if it.size and it.is_bare and len(clause.ranks) == 1
    ]  # "the 3 towns with the most"
    if sized:
        rank = replace(clause.ranks[0], count=sized[0].size)
        clause = replace(
            clause, sets=tuple(replace(it, size=None) if it in sized else it for it in clause.sets), ranks=(rank,)
        )
    own = [it for it in (*clause.sets, *clause.groupings) if it == m.Things(scene.layer_of(query.rows))]
    is_whole = clause.stats == (m.SUM,) or "wide" in clause.said
    if is_whole and len(own) == len(clause.sets) and not clause.measures and _has_a_figure_each(query):
        charge("edit.asked")  # "and over all of them together?"
        query = _of_them_all(scene, query)
        require(not any(is_call(each, "coverage") for each in query.columns))  # percentages do not add up
        return replace(query, columns=tuple(map(total, query.columns)), form="", order=None)
    if _asks_for_the_total_of_the_groups(clause, query):
        charge("edit.asked")
        return replace(query, keys=())
    if own and _has_a_figure_each(query) and (clause.ranks or clause.said & {"each", "every"}):
        charge("edit.asked")  # "which district has the most?", "and for every district?"
        query = _of_them_all(scene, query)
        groupings = tuple(each for each in clause.groupings if each not in own)
        clause = replace(clause, sets=tuple(each for each in clause.sets if each not in own), groupings=groupings)
    for things in clause.sets:
        query = subjects.with_things(scene, clause, things, query)
    earlier = _tests(scene, query)
    for condition in clause.conditions:
        added = _tests(scene, query) - earlier
        query = filters.with_condition(scene, clause, condition, query)
        require(added <= _tests(scene, query))  # no condition takes the place of one that was said with it
    for old in (each for each in clause.replaced if isinstance(each, m.Equals | m.Has) and mentions):
        query = filters.dropped(scene, old, query) if filters.is_used(scene, old, query) else query
    require(
        not clause.conditions or all(filters.is_used(scene, each, query) for each in clause.sets if each.is_implied)
    )
    if clause.reports or clause.rates or clause.rank or clause.says("percent", "share"):
        require(not query.tail)
        charge("edit.report")
        query = reports.with_report(scene, clause, query)
    return with_percentages(query) if clause.says("percent", "share") else query


def _with_rates_per(unit: str, query: Query) -> Query:
    """After a rate per square mile, "in hectares" changes what it is per."""

    def change(part: n.Node) -> n.Node | None:
        match part:
            case n.Call("/", (size, n.Quantity(1, old))) if UNITS[old].base == UNITS[unit].base:
                return call("/", size, n.Quantity(1, unit))
        return None

    return rewritten(query, change)


def _has_a_figure_each(query: Query) -> bool:
    """Whether it worked something out for each feature."""
    return query.form == "inside" or (
        not query.has_figures and any(isinstance(each, n.Call) and each.arguments for each in query.columns)
    )


def _of_them_all(scene: Scene, query: Query) -> Query:
    """What was asked of a named feature, of every feature of its layer."""
    steps = tuple(step for step in query.rows.steps if not isinstance(step, n.Named | n.Rows))
    if steps == query.rows.steps:
        return query
    return replace(query, rows=sets.query(scene, m.Things(scene.own(query.rows), steps=steps)).rows)


def _asks_for_the_total_of_the_groups(clause: Clause, query: Query) -> bool:
    """As "and the total?" does."""
    is_alone = {*clause.order} - {"mark"} == {"Stat"} and {*clause.stats} == {m.SUM} and clause.marks <= {"all", "now"}
    adds_up = all(is_call(each, "sum", "count") for each in query.columns) and not (query.having or query.order)
    return bool(is_alone and "article" in clause.said and query.keys and query.columns and adds_up)
