"""Checks that "who", "which X" and "how many X" are answered with what they ask for."""

from mapchat.geo.text import singular
from mapchat.language.chart import Edge
from mapchat.language.checks.candidate import Candidate, is_a_report, is_of_an_answer
from mapchat.language.linking.lattice import DATA, Lattice, links_of, sureness
from mapchat.language.linking.schema_words import names_people, words_in_name
from mapchat.language.search import charge, require
from mapchat.language.trees import VIEW, fields_in, own_parts, statistic
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.subject import summaries
from mapchat.project.map_layer import MapLayer


def check(it: Candidate) -> None:
    if it.clause.opens("who"):
        _check_who(it)
    charge("part.other_head", not it.is_edit and _misses_head(it))


def _check_who(it: Candidate) -> None:
    clause = it.clause
    require(clause.says("count") or "and" in clause.said or not it.has_step(n.Aggregate))
    require(clause.opens("with") or clause.order[0] != "Cond")  # its verb says what is asked for
    require(it.plan != it.last_plan)
    is_picked = any(each.rank or each.is_described for each in clause.sets)
    if it.layer and clause.measures and {*clause.order} <= {"Measure", "Set", "Of", "mark"} and not is_picked:
        require(_names_someone(it, it.layer))


def _names_someone(it: Candidate, layer: MapLayer) -> bool:
    """Whether it shows any text, or lists features that have names and were not just spoken of."""
    scene, plan = it.scene, it.plan
    shown = [layer.columns.get(name) for step in plan.steps if is_a_report(step) for name in fields_in(step)]
    if not shown:
        is_other = not names_people(layer.name) and any(names_people(each.name) for each in scene.vocabularies)
        is_known = not (plan.steps or layer.data.is_table) and (
            scene.said or plan.source.scopes[:1] not in ((), (VIEW,))
        )
        shown = [] if is_other or is_known else [*filter(None, [layer.data.label_column])]
    return any(column is None or not (column.is_identifier or column.holds_figures) for column in shown)


def _misses_head(it: Candidate) -> bool:
    """Whether the question asks for one layer's features, and the plan gives another's or a figure."""
    lattice, is_grouped = it.lattice, "each" in it.clause.said
    if "who" in lattice.opening and it.layer and not summaries(it.plan):
        return not _names_someone(it, it.layer)
    if it.first_word == "what" and lattice.categories(1) & {"do", "have"} and "it" in lattice.categories(2):
        return is_of_an_answer(it.plan) and it.only_lists  # "what does it sell?"
    if it.first_word == "which" and it.scene.earlier and not is_grouped and _is_of_those(lattice):
        shown = [part.layer for each in it.scene.earlier[:2] for part in each.things.parts]
        return it.has_step(n.Aggregate) or (it.layer not in (None, *shown) and not it.has_step(n.GroupInside))
    if it.first_word == "which" and "ones" in lattice.categories(1):
        return it.has_step(n.Aggregate)
    asks = {
        _past_modifiers(lattice, edge.stop): edge.category
        for edge in lattice.edges
        if (edge.category in ("count", "which" * (not is_grouped)) and edge.start < 2)
        or (
            edge.category == "count"
            and edge.stop - edge.start > 1
            and lattice.categories(edge.start - 1) & {"stop", "comma"}
        )
    }
    if (head := _head_among([edge for edge in lattice.edges if edge.start in asks], lattice)) is None:
        return False
    if asks[head.start] == "count":
        return _counts_another(it, head)
    layers = {
        it.layer,
        *(it.scene.layer_of(step.polygons) for step in it.plan.steps if isinstance(step, n.GroupInside)),
    }
    meant = (link.layer for link in links_of(head) if link.score >= sureness(head) - 0.05)
    return it.has_step(n.Aggregate) or layers.isdisjoint(meant)


def _is_of_those(lattice: Lattice) -> bool:
    """Whether it opens as "which of those" does, with no noun after that."""
    ends = (edge.stop for edge in lattice.edges if edge.category == "among" and edge.start == 0)
    has_noun = any(edge.category == "layer" and edge.start == 3 for edge in lattice.edges)
    return any("pronoun" in lattice.categories(end) for end in ends) and not has_noun


def _past_modifiers(lattice: Lattice, at: int) -> int:
    """Where the noun starts in "different towns" or "women's crews"."""
    at += "distinct" in lattice.categories(at)
    nouns = {edge.start for edge in lattice.sure(0.83, "layer")}
    ends = (
        it.stop + ("possessive" in lattice.categories(it.stop)) for it in lattice.sure(0.84, "value") if it.start == at
    )
    return at if at in nouns else next((end for end in ends if end in nouns), at)


def _head_among(edges: list[Edge], lattice: Lattice) -> Edge | None:
    """The longest of them, if it surely names a layer and is the last noun of its phrase."""
    linked = [edge for edge in edges if edge.category in DATA]
    head = max(linked, key=lambda edge: (edge.stop, 0.07 * _is_a_figure(edge) + sureness(edge)), default=None)
    if head is None or head.category != "layer" or sureness(head) < 0.83:
        return None
    goes_on = any(edge.start == head.stop and edge.category in (*DATA, "kind") for edge in lattice.edges)
    return None if goes_on and "verb" not in lattice.categories(head.stop) else head


def _is_a_figure(edge: Edge) -> bool:
    """Whether it surely names a field, and not just one that names or numbers features."""
    link = links_of(edge)[0]
    is_sure = edge.category == "field" and link.score > 0.9
    return is_sure and not (link.column.is_identifier or link.column is link.layer.data.label_column)


def _counts_another(it: Candidate, head: Edge) -> bool:
    plan = it.plan
    if plan.source.origin.name == "view" or any(is_call(part, "count_distinct") for part in it.parts):
        return False
    is_of_a_field = summaries(plan) and "field" in it.lattice.categories(head.stop)
    figures = (is_call(part, "count", "count_distinct", "sum") for part in n.walk(plan, into_tables=False))
    counted = [related.table for related in map(related_of, figures) if related]
    counted += [plan] * bool(_is_counted(plan, head) or is_of_a_field or it.only_lists)
    return {link.layer for link in links_of(head)}.isdisjoint(map(it.scene.layer_of, counted))


def _is_counted(plan: n.Pipeline, noun: Edge) -> bool:
    """Whether it counts its features, or totals a field that the same noun names."""
    figures = [part for step in summaries(plan) for part in own_parts(step) if statistic(part)]
    said = {singular(word) for word in links_of(noun)[0].said}

    def totals_another(figure: n.Node) -> bool:
        names = fields_in(figure)
        return bool(is_call(figure, "sum") and names) and not any(said & words_in_name(name) for name in names)

    return bool(summaries(plan)) and not (figures and all(map(totals_another, figures)))
