"""Checks that each word that names data, and each verb, has a use in the plan."""

from mapchat.language import meaning as m
from mapchat.language.checks.candidate import Candidate, is_of_an_answer, traced_in
from mapchat.language.field_units import own_unit
from mapchat.language.lexicon import PlainUnit, lexicon
from mapchat.language.linking.lattice import GUESSES, links_of, positions, repeated_in
from mapchat.language.linking.schema_words import is_key, is_listed, is_money
from mapchat.language.search import charge, require
from mapchat.language.trees import conditions_of, tables_in
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call


def check(it: Candidate) -> None:
    clause, lattice, verbs = it.clause, it.lattice, it.skipped("gap", "verb")
    require(not verbs or _links_two_things(it))
    require(not _has_a_verb_with_nothing_to_link(it))
    require(not (_only_repeats_the_answer(it) or _changes_money(it)))
    require((it.scene.earlier and not it.scene.said) or not it.skipped("its"))
    require(all(any(link.field in it.fields for link in links) for pair in clause.join_keys for links in pair))

    dropped = it.last_plan if clause.says("drop", "any") or clause.replaced else None  # whose words name what has gone
    is_used = traced_in(it.scene, it.plan.then(n.Union(dropped)) if dropped else it.plan)
    require(all(any(map(is_used, links)) for links in repeated_in(it.features)))
    unused = [edge for edge in lattice.sure(0) if not any(map(is_used, links_of(edge)))]
    fields = [
        (edge, links_of(edge)[0]) for edge in unused if edge.category == "field" and links_of(edge)[0].score >= 0.8
    ]
    if clause.opens("who") and "verb" in lattice.categories(1):  # a year of building does not say who built it
        deeds = (link for edge, link in fields if edge.start == 1 and not link.layer.data.is_table)
        require(not any(is_listed(link.field, "beginnings") for link in deeds))
    if m.SUM in clause.stats and "count" not in clause.said and not any(is_call(part, "sum") for part in it.parts):
        require(not any(link.score > 0.95 and is_money(link.column) for _, link in fields))  # "add up the fines"
    totalled = (
        edge for edge, link in fields if link.score > 0.95 and link.column.holds_figures and not is_key(link.column)
    )
    charge("part.lost", any("stat" in lattice.categories(edge.start - 1) for edge in totalled))
    prices = (edge for edge, link in fields if edge.stop - edge.start == 1 and is_money(link.column))
    charge("part.lost", any("verb" in lattice.categories(edge.start) for edge in prices))
    used = positions(edge for edge in lattice.edges if edge.category not in GUESSES and edge not in unused)
    charge("part.lost", len(positions(lattice.sure(0.95, "field", "value", "name")) - used))


def _links_two_things(it: Candidate) -> bool:
    """Whether a verb that was passed over can be the link between two tables, or between features and a figure."""
    clause = it.clause
    is_linking = tables_in(it.plan) or clause.groupings or (clause.measures and "do" in clause.said)
    return bool(is_linking) and not (clause.opens("who") and clause.measures)


def _has_a_verb_with_nothing_to_link(it: Candidate) -> bool:
    """Whether a word that the data lacks is taken for a link, as in "how much is flooded in X", with only X to link."""
    if it.fields or it.only_lists or not any(each.name == "rule.verb" for each in it.features):
        return False
    unknown = {edge.start for edge in it.lattice.edges if edge.category == "novel"}
    is_unknown = any(edge.category == "verb" and edge.start in unknown for edge in it.lattice.edges)
    is_alone = (
        it.has_step(n.Named)
        and not conditions_of(it.plan.steps)
        and not any(map(it.scene.layer_of, tables_in(it.plan)))
    )
    return is_unknown and is_alone


def _only_repeats_the_answer(it: Candidate) -> bool:
    """Whether it gives back the features that were spoken of, and passes over what is asked: "what are they paid?"."""
    lattice, steps = it.lattice, it.plan.steps
    is_named = len(steps) == 1 and isinstance(steps[0], n.Named | n.Rows) and "wh" in lattice.opening
    if not (is_named or (all(isinstance(step, n.Take) for step in steps) and is_of_an_answer(it.plan))):
        return False
    skipped = it.skipped("soft", "gap", "related", "verb", *["by", "for"] * is_named)
    asking = [
        each for each in skipped if each is not lattice.tokens[0] and not lexicon().has("placed", each.text.lower())
    ]
    is_a_deed = it.first_word == "what" and "pronoun" in lattice.categories(2) and "verb" in lattice.categories(1)
    if (
        is_a_deed
        or (is_named and it.first_word == "what")
        or ("who" in it.clause.said and not it.clause.opens("which"))
    ):
        return bool(asking)
    nouns = (lattice.tokens[edge.start].start for edge in lattice.edges if edge.category in ("pronoun", "name"))
    first_noun = min(nouns, default=lattice.tokens[-1].end)
    return any(each.start > first_noun for each in asking)


def _changes_money(it: Candidate) -> bool:
    """Whether the question names one currency, and the plan reads only sums of another."""
    units = (edge.value for edge in it.lattice.edges if edge.category == "plain_unit")
    said = {unit.name for unit in units if isinstance(unit, PlainUnit) and unit.measures == "cost"}
    held = {own.name for unit in said for field in it.fields if (own := own_unit(field, unit))}
    return bool(held) and held.isdisjoint(said)
