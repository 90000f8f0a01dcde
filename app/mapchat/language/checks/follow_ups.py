"""Checks that a follow-up changes what its words speak of, and nothing else."""

import re

from mapchat.language.checks.candidate import Candidate, is_of_an_answer
from mapchat.language.linking.lattice import links_of, words_in
from mapchat.language.search import charge, given, require, was_charged
from mapchat.language.trees import VIEW, all_tables, conditions_of, fields_in, negated, relation_in, tables_in
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.subject import Subject, is_count, summaries

_CHANGES = ("edit.change", "edit.subject", "edit.target", "edit.reported", "edit.asked")
_REFERENTS = ("answer", "selection", "pin")


def check(it: Candidate) -> None:
    old = it.last_plan
    require(it.is_edit or not _drops_a_pronoun(it))
    require(not (it.scene.turns and _takes_all_for_one(it)))
    is_selection = (
        any(getattr(part, "name", "") == "selection" for part in it.parts) and "selected" not in it.clause.said
    )
    require(not (is_selection and it.scene.earlier and it.skipped("own", "it")))  # "it" may be what was shown
    if old is None:
        return
    require(
        conditions_of(it.plan.steps)
        or not it.only_lists
        or it.has_step(n.Take)
        or all(each.text.lower() not in ("other", "others") for each in it.skipped("soft"))
    )  # which are not all
    require(not (it.clause.opens("not", "without") and _denies_a_part(it, old)))
    require(it.is_edit or not _is_only_a_new_target(it))
    require(it.plan.steps or not (is_of_an_answer(it.plan) and it.clause.opens("widens")))
    require(it.is_edit or not (_starts_afresh_with_no_noun(it, old) or _counts_the_one_winner(it, old)))
    require(not (it.clause.says("compare") and not it.plan.steps and is_of_an_answer(it.plan) and summaries(old)))
    if it.is_edit:
        require(not (_leans_on_itself(it, old) or _drops_a_condition(it, old) or _changes_nothing(it, old)))
        require(not (_is_in_any_polygon(it) and any(each.text.lower() == "other" for each in it.skipped("soft"))))
        require(not (it.clause.says("drop") and _has_a_new_number(it, old)))
        require(not (it.clause.says("drop") and it.clause.says("only")))  # "drop A, keep B"
        require(not ("in_place" in it.clause.said and was_charged("edit.add") and not was_charged(*_CHANGES)))
        charge("edit.unlike", 3 * _keeps_the_end_it_replaces(it, old) + 2 * _uses_a_new_layer(it))


def _drops_a_pronoun(it: Candidate) -> bool:
    """Whether "it", "them" or "there" was passed over in a conversation, and the plan starts afresh."""
    scene, lattice, said = it.scene, it.lattice, it.clause.said
    if scene.said and (name := scene.said[0].things.name) and "it" in said and it.skipped("it", "own"):
        return not any(
            name in (getattr(part, "name", ""), getattr(part, "title", ""), getattr(part, "value", ""))
            for part in it.parts
        )
    if not scene.turns or scene.said or any(getattr(part, "name", "") in _REFERENTS for part in it.parts):
        return False
    is_empty = lattice.trips or said & {"how_far", "takes"}  # as the "it" of "how long does it take"
    totals_them = any(
        each.category == "stat" and lattice.tokens[each.stop - 1].words == ("them",) for each in lattice.edges
    )
    return bool(
        (it.skipped("it", "each_of_them") and "it" in said and not is_empty)
        or (it.skipped("there") and "there" in said and "relative" not in said)  # not "towns that have shops there"
        or it.skipped("its")
        or (totals_them and not it.plan.steps[:-1])
        or (
            it.skipped("own")
            and not (it.plan.steps[:-1] or tables_in(it.plan) or conditions_of(it.plan.steps))
            and not it.clause.measures
        )
    )


def _takes_all_for_one(it: Candidate) -> bool:
    """Whether it lists a whole layer for "the client", who was spoken of before."""
    if it.plan.source.scopes not in ((), (VIEW,)) or not all(isinstance(step, n.Select) for step in it.plan.steps):
        return False
    nouns = [link for edge in it.lattice.sure(0.84, "layer") for link in links_of(edge)[:1] if link.layer is it.layer]
    is_one = bool(nouns) and all(link.before[-1:] == ("the",) and not link.is_plural for link in nouns)
    return (
        is_one
        and it.clause.opens("wh", "and")
        and it.clause.said.isdisjoint(("each", "every", "layer_word"))
        and not it.is_edit
    )


def _is_only_a_new_target(it: Candidate) -> bool:
    """Whether "no, a hospital" is taken to ask for all hospitals."""
    is_marked = (
        it.clause.says("instead")
        or it.clause.opens("or", "and")
        or "instead" in {each.value for each in it.lattice.edges}
    )
    return is_marked and "indefinite" in it.clause.said and not it.plan.steps and bool(tables_in(given(it.last_plan)))


def _starts_afresh_with_no_noun(it: Candidate, old: n.Pipeline) -> bool:
    """Whether "how many were fires?" is asked of the whole layer, and not of what was just picked from it."""
    lattice, tests = it.lattice, conditions_of(old.steps)
    ends = (edge.stop for edge in lattice.edges if edge.category in ("count", "share") and edge.start < 3)
    if not any(
        lattice.categories(at) & {"is", "have"} and "there" not in words_in(lattice.tokens[at : at + 2]) for at in ends
    ):
        return False
    asked = {name for test in conditions_of(it.plan.steps) for name in fields_in(test)}
    lost = [test for test in tests if test not in it.parts and asked.isdisjoint(fields_in(test))]
    is_anew = not is_of_an_answer(it.plan) and it.layer is it.scene.layer_of(old) and not it.clause.says("all")
    return is_anew and bool(asked) and len(lost) == len(tests) > 0 and n.Origin("selection") not in it.parts


def _counts_the_one_winner(it: Candidate, old: n.Pipeline) -> bool:
    """Whether "how many was that?" is answered with one district, after the one with the most fires."""
    has_won = any(is_call(part, "count") and related_of(part) for part in n.walk(old, into_tables=False))
    is_one = given(it.scene.previous).things.size == 1 and is_of_an_answer(it.plan)
    return has_won and is_one and is_count(it.plan) and len(it.plan.steps) == 1


def _is_in_any_polygon(it: Candidate) -> bool:
    places = (relation_in(test, "containing") for test in conditions_of(it.plan.steps))
    return any(each and not each.table.steps for each in places)


def _denies_a_part(it: Candidate, old: n.Pipeline) -> bool:
    """Whether one condition is turned round beside another change. "Without the cafes near a park" denies both."""
    before = {*conditions_of(old.steps)}
    added = {*conditions_of(it.plan.steps)} - before
    return len(added) > 1 and not before.isdisjoint(map(negated, added))


def _leans_on_itself(it: Candidate, old: n.Pipeline) -> bool:
    """Whether it newly relates a question's features to those that it found, as "its neighbours" would."""
    added = (table for table in tables_in(it.plan) if is_of_an_answer(table) and table not in all_tables(old))
    return it.layer in map(it.scene.layer_of, added)


def _drops_a_condition(it: Candidate, old: n.Pipeline) -> bool:
    """Whether an edit that only adds or reports has lost a value that the last question picked by."""
    if was_charged(*_CHANGES):
        return False
    tests = (test for table in all_tables(old) for test in conditions_of(table.steps))
    return not {part for test in tests for part in n.walk(test) if isinstance(part, n.Literal)} <= {*it.parts}


def _changes_nothing(it: Candidate, old: n.Pipeline) -> bool:
    """Whether it would give the last answer again, though its words correct it or were set aside."""
    is_same_view = it.scene.previous is not None and it.scene.previous.view == it.scene.snapshot.view
    is_other = it.clause.said & {"widens", "distinct", "turned", "change"} and n.Origin("selection") not in it.parts
    return bool(it.first_word == "no" or it.skipped("aside") or is_other) and it.plan == old and is_same_view


def _has_a_new_number(it: Candidate, old: n.Pipeline) -> bool:
    """With a number of its own, "drop those over 20" leaves features out, and forgets no condition."""
    texts = (str(getattr(part, name, "")) for part in n.walk(old) for name in ("value", "amount", "name"))
    known = {float(each) for text in texts for each in re.findall(r"\d+(?:\.\d+)?", text)}
    written = (each for each in it.lattice.tokens if "number" in each.tags and each.text[0].isdigit())
    return any(abs(each.tags["number"]) not in known for each in written)


def _keeps_the_end_it_replaces(it: Candidate, old: n.Pipeline) -> bool:
    """After "from A to B", "and to C?" is about A and C. The subject of such a plan is B, and A is its table."""
    measured = it.scene.measured_to
    if not (measured and Subject.of(old).name and Subject.of(measured[0]).name):
        return False
    replaced = [
        Subject.of(table).name for word, table in (("to", old), ("from", measured[0])) if word in it.clause.said
    ]
    return len(replaced) == 1 and replaced[0] in {Subject.of(table).name for table in all_tables(it.plan)}


def _uses_a_new_layer(it: Candidate) -> bool:
    """A question about the layer that the last answer made is no change to that answer."""
    made = {each.layer for turn in it.scene.turns[-1:] for each in turn.answer.actions if each.type == "add_layer"}
    return bool(made) and any(layer and layer.name in made for layer in map(it.scene.layer_of, all_tables(it.plan)))
