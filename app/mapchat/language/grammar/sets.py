"""What narrows, ranks or joins sets of features."""

import re
from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding import conditions, sets
from mapchat.language.binding.paths import fixed_distance
from mapchat.language.grammar.relations import inverse
from mapchat.language.grammar.rules import rule, simple
from mapchat.language.linking.schema_words import unit_called
from mapchat.language.names import is_several
from mapchat.language.queries.writing import rows_of
from mapchat.language.scene import Scene
from mapchat.language.search import charge, explore, given, pick, require
from mapchat.language.trees import (
    all_tables,
    call,
    conditions_of,
    equated,
    joined,
    negated,
    number,
    one_of,
    relation_in,
    unlisted,
)
from mapchat.language.words import words_of
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.subject import before_summary, side_plans


def _is_open(meaning: object) -> bool:
    """Whether it ends in a common noun."""
    things = [*m.things_in(meaning), *(each.to for each in m.walk(meaning) if isinstance(each, m.Distance) and each.to)]
    return any(each.layer and not each.name and not each.is_referent for each in things[-1:])


def _is_plain(things: m.Things) -> bool:
    return not (things.name or things.is_referent or things.is_open or things.is_placed)


@rule("Set <- Set relative? Cond")
def narrowed(scene: Scene, things: m.Things, relative: str | None, condition: m.Condition) -> m.Things:
    inner = condition.condition if isinstance(condition, m.Not) else condition
    link = inner if isinstance(inner, m.Relation) else None
    require(not link or link.things)
    require(relative or not (link and link.distance and is_several(things)))  # it is about what lies in them
    if things.reach and link is condition and link.kind == "any":  # "neighbouring wards of X"
        condition, things = replace(things.reach, things=link.things), replace(things, reach=None)
    charge("attach.high", things.is_open)
    charge("attach.finite", not relative and link and link.is_finite)
    charge("attach.named", things.name or (things.is_single and things.is_referent))
    is_placed = things.is_placed or bool(link and not relative and link.kind in ("in", "near"))
    found = conditions.narrowed(scene, things, condition)
    return replace(found, is_open=_is_open(condition), is_placed=is_placed, is_described=True)


@rule("Set <- Trait Set", "attach.before")
def described(scene: Scene, condition: m.Condition, things: m.Things) -> m.Things | None:
    charge("rule.rare", isinstance(condition, m.Has) and condition.links[0].score < 0.8)  # half of a flag's name
    return (
        conditions.narrowed(scene, things, condition)
        if _is_plain(things) and not (things.rank or things.reach)
        else None
    )


@rule("Set <- Name -place_word? Set", "rule.loose")
def place_before_noun(scene: Scene, place: m.Things, things: m.Things) -> m.Things:
    is_title = re.search(
        rf"{re.escape(place.name)}( [A-Z][a-z]+)+(?<!s)\b(?! [A-Z])", scene.question
    )  # of a feature that is not there
    require(place.kind == Kind.POLYGON and _is_plain(things) and not is_title)
    return conditions.narrowed(scene, things, m.Relation("in", place))


@rule("Set <- Set -possessive Set")
def owned_by(scene: Scene, owner: m.Things, things: m.Things) -> m.Things:
    require((owner.is_single or owner.is_implied) and _is_plain(things) and not owner.is_described)
    is_value = owner.is_implied and owner.layer is things.layer
    return conditions.narrowed(scene, things, m.Relation("is" if is_value else "any", owner))


simple(
    "Set <- Name Set",
    lambda scene, *sets: owned_by(scene, *sets) if sets[0].kind != Kind.POLYGON else None,
    "rule.rare",
)
simple("Set <- -every Set", lambda things: things if things.layer and not things.is_single else None, "rule.loose")


@rule("Set <- Name -ones")
def the_ash_ones(scene: Scene, place: m.Things) -> m.Things:
    """The features of the kind that was last asked about, in that place."""
    plan = given(given(scene.previous).plan)
    kind = m.Things(scene.own((side_plans(plan) or [plan])[0]))
    return conditions.narrowed(scene, kind, m.Relation("any", place))


@rule("Set <- Set Span -each_of_them?")
def within_reach(things: m.Things, limit: m.Limit) -> m.Things:
    """Of a subject that is named elsewhere: "with a park within a mile"."""
    require(things.layer and fixed_distance(limit) and not (things.reach or things.name or things.is_referent))
    return replace(things, reach=m.Relation("near", distance=limit))


@rule("Set <- relation Noun")
def neighbouring(kind: str, things: m.Things) -> m.Things | None:
    return replace(things, reach=m.Relation(kind)) if kind == "borders" and things.kind == Kind.POLYGON else None


@rule("Set <- relation Name", "rule.loose")
def neighbours_of(scene: Scene, kind: str, place: m.Things) -> m.Things:
    require(kind == "borders" and place.kind == Kind.POLYGON)
    return conditions.narrowed(scene, m.Things(place.layer), m.Relation(kind, place))


simple("Set <- Name -possessive? -neighbours", lambda scene, place: neighbours_of(scene, "borders", place))
simple("Set <- -its relation", lambda scene, kind: neighbours_of(scene, kind, scene.referent(several=False)))


simple("Set <- Rel Noun", lambda link, things: replace(things, reach=link) if link.end and things.is_bare else None)


@rule("Set <- Set Rel -each_of_them|pronoun", "rule.loose")
def departing_from_it(things: m.Things, link: m.Relation) -> m.Things | None:
    is_free = link.kind == "any" and not (things.reach or things.name or things.is_referent)
    return replace(things, reach=link) if is_free and (link.end or link.role) else None


@rule("Set <- Set Rel? -which Set", "rule.loose")
def in_which(scene: Scene, things: m.Things, link: m.Relation | None, asked: m.Things) -> m.Things | None:
    """ "The school is in which city?" """
    return conditions.narrowed(scene, asked, inverse(link or m.Relation("any"), things)) if things.is_single else None


@rule("Set <- Rel -which Noun -is|do|have Set -verb|relation?")
def in_which_is(scene: Scene, link: m.Relation, asked: m.Things, things: m.Things) -> m.Things:
    return conditions.narrowed(scene, asked, inverse(link, things))


@rule("Set <- -who done Set", "rule.loose")
def who_brews(scene: Scene, links: m.Links, things: m.Things) -> m.Things:
    """The verb's noun is a layer's name."""
    return conditions.narrowed(scene, m.Things(links[0].layer), m.Relation("any", things))


simple("Set <- -who done -there", lambda scene, links: who_brews(scene, links, scene.referent(several=False)))
simple(
    "Set <- -have|do|is Set -is? done",
    lambda scene, things, links: who_brews(scene, links, things) if things.is_single else None,
    "rule.loose",
)


@rule("Set <- -other Set", "link.joined")
def other_than_itself(scene: Scene, things: m.Things) -> m.Things:
    """Those that have something in common with a feature, but for that one."""
    shared = [
        test
        for test in conditions_of(things.steps[-1:])
        if is_call(test, "in") or relation_in(test, "matching", "containing")
    ]
    own = pick(each for test in shared for each in all_tables(test) if scene.layer_of(each) is things.layer)
    require(sets.is_named(own))
    return conditions.with_test(things, negated(sets.is_among(replace(own, steps=scene.things_of(own).steps))))


def _ranked(scene: Scene, things: m.Things, rank: m.Rank) -> m.Things:
    """A ranking that names its measure takes the place of a vague one."""
    old = things.rank
    require(things.layer and not things.name and (not old or (old.is_vague and rank.measure and not rank.is_vague)))
    require(not (things.joint == "each" and isinstance(rank.measure, m.Distance) and not (rank.count or rank.sorts)))
    charge("rule.rare", things.is_referent and things.size == 1)
    rank = replace(rank, count=rank.count or old.count, skip=old.skip) if old else rank
    found = replace(things, rank=rank, size=None if things.is_referent else things.size)
    require(not rank.measure or rank.is_vague or rank.measure == m.Distance() or explore(sets.table, scene, found))
    return found


simple(
    "Set <- Rank Set",
    lambda scene, rank, things: None if things.is_referent or things.rank else _ranked(scene, things, rank),
)


@rule("Set <- Rank -ones")
def the_nearest_one(scene: Scene, rank: m.Rank) -> m.Things:
    """Of those last shown or, if that was a ranking's winner, of those that it ranked."""
    things, plan = scene.referent(several=True), scene.previous and scene.previous.plan
    if things.size == 1 and plan and scene.layer_of(plan) is things.layer:
        things = m.Things(things.layer, steps=tuple(map(n.Filter, conditions_of(before_summary(plan).steps))))
    return _ranked(scene, things, rank)


simple(
    "Set <- ordinal Set",  # "the last race"
    lambda scene, at, things: (
        _ranked(scene, things, m.Rank(m.TIME, at == "-1")) if at in ("1", "-1") and not things.is_referent else None
    ),
    "rule.rare",
)
simple("Set <- -to|from Set", lambda things: things if things.is_nearest else None, "rule.loose")


@rule("Set <- Rank -among|of Set")
def largest_of(scene: Scene, rank: m.Rank, things: m.Things) -> m.Things:
    require(
        not things.rank
        and (
            rank.is_vague
            or isinstance(rank.measure, m.Distance)
            or getattr(rank.measure, "function", "") in ("north", "south", "east", "west")
        )
    )
    return _ranked(scene, things, rank)


@rule("Set <- Set relative? Rank")
def city_with_the_most(scene: Scene, things: m.Things, relative: str | None, rank: m.Rank) -> m.Things:
    require(not rank.is_own)
    charge("attach.high", things.is_open)
    charge("rule.loose", rank.is_vague and not relative)
    return replace(_ranked(scene, things, rank), is_open=_is_open(rank))


@rule("Set <- Set By")
@rule("Set <- Set -for|at Amount", "rule.loose")
def largest_city_by(scene: Scene, things: m.Things, key: m.Measure) -> m.Things:
    key = m.Shape("length") if key == m.Distance() and things.kind == Kind.LINE else key  # a line's own distance
    return _ranked(scene, things, m.measured_by(given(things.rank), key))


@rule("Set <- Set -for Set", "rule.loose")
@rule("Set <- Set -to|from Set")
def nearest_school_to(things: m.Things, anchor: m.Things) -> m.Things:
    require((rank := given(things.rank)).measure == m.Distance() and not rank.is_own)
    return replace(things, rank=replace(rank, measure=m.Distance(anchor)), is_open=_is_open(anchor))


@rule("Set <- Number Set", "rule.loose")
def three_churches(count: m.Number, things: m.Things) -> m.Things | None:
    """The number waits for a ranking, or says how many a referent has."""
    require(count.is_whole and count.amount and things.layer and not (count.could_be_a_year or things.name))
    if things.is_referent and not things.rank:
        return things if things.size == count.amount else None
    is_taken = things.size or (things.rank.count if things.rank else count.amount == 1)
    return None if is_taken else replace(things, size=int(count.amount))


@rule("Set <- -every Number Noun")
def all_twelve(count: m.Number, things: m.Things) -> m.Things | None:
    return things if things.is_bare and count.amount == len(things.own.data) else None


@rule("Set <- -among Set", "link.joined")
def among(scene: Scene, things: m.Things) -> m.Things:
    """What follows narrows the top few, and does not change which they are."""
    require(things.rank and not things.is_single and (things.is_placed or not things.is_open))
    return scene.things_of(rows_of(sets.query(scene, things)))


@rule("Set <- -both? Set or|and|versus|comma Set")
def either(scene: Scene, first: m.Things, word: str, second: m.Things) -> m.Things:
    """A comma takes its meaning from the word that ends the list."""
    listing = next(
        (found for test in conditions_of(second.steps[:1]) if (found := is_call(test, "each", "versus"))), None
    )
    joint = {"or": "or", "and": "each", "versus": "versus"}.get(word) or second.joint or (listing and listing.function)
    require(joint or second.others or any(is_call(test, "in", "or") for test in conditions_of(second.steps[:1])))
    require(first.layer and second.layer and first != second and first.is_referent == second.is_referent)
    require(
        not (first.others or first.rank or second.rank or first.size or first.is_open or first.is_placed or first.reach)
    )
    require(bool(first.name) == bool(second.name or is_several(second)) and not (first.is_whole and not first.name))
    charge("rule.rare", second.is_open or second.is_placed or (second.is_described and not first.is_described))
    shared = replace(
        first, name="", reach=second.reach, is_whole=bool(first.name), is_open=second.is_open or first.is_described
    )
    is_twin = first.name and second.name and scene.vocabularies[second.own].as_name(words_of(first.name))
    require(first.layer is second.layer or not is_twin)  # then both are of the second's layer
    if first.layer is not second.layer or second.others or first.scopes != second.scopes:
        parts = replace(second, reach=None).parts
        return replace(shared, others=parts, joint=joint if joint and joint != "or" else "")
    require(second.is_described or not (first.is_described and word == "and"))
    return replace(shared, steps=(n.Filter(joined(joint or "or", map(_test_of, (first, second)))),), all_named=None)


@rule("Set <- Set|Rank versus Set|Rank", "link.joined")
def oldest_against_youngest(first: m.Things | m.Rank, _: str, second: m.Things | m.Rank) -> m.Things | None:
    """Either may leave its noun to the other."""
    noun = pick(each for each in (first, second) if isinstance(each, m.Things) and each.rank)
    sides = [each if isinstance(each, m.Things) else replace(noun, rank=each) for each in (first, second)]
    return m.union_of(sides, joint="versus") if all(each.is_single for each in sides) and sides[0] != sides[1] else None


@rule("Set <- Set -versus -Noun? Other")
def against_the_others(scene: Scene, things: m.Things, other: m.Condition | str) -> m.Things:
    sides = (side.steps[-1:] for side in (things, conditions.other_side(scene, things, other)))
    tests = [pick(conditions_of(steps)) for steps in sides]
    return replace(things, steps=(*things.steps[:-1], n.Filter(call("versus", *tests))))


simple("Other <- contrary")
simple("Other <- Trait -ones")
simple("contrary <- rest|without|not")
simple("contrary <- outside -pronoun?")
simple("contrary <- other -Noun")
simple("contrary <- -pronoun|ones -relative? -do|is? not|without")


def _test_of(things: m.Things) -> n.Expression:
    """Its steps as one condition, if they are only names and conditions."""
    tests = []
    for step in things.steps:
        if isinstance(step, n.Named):
            tests.append(call("=", n.Name(given(things.own.data.label_column).name), n.Literal(step.name)))
        else:
            rows = step.rows if isinstance(step, n.Rows) else None
            tests.append(one_of(call("row"), map(number, rows)) if rows else given(getattr(step, "condition", None)))
    return joined("and", given(tests or None))


@rule("Set <- Set Noun", "link.joined")
def ash_and_birch_counties(things: m.Things, kind: m.Things) -> m.Things:
    """The noun says again what some named features, or some values, are."""
    are_values = (
        things.is_implied and not things.others and any(map(equated, map(unlisted, conditions_of(things.steps))))
    )
    require(kind.is_bare and kind.layer is things.layer and (is_several(things) or are_values) and not things.is_open)
    return replace(things, is_implied=False)


simple(
    "Set <- Noun -of? Set",
    lambda kind, things: ash_and_birch_counties(things, kind) if is_several(things) else None,
    "link.joined",
)


@rule("Set <- -do Name Rel -any? -other? Noun", "link.joined")
def does_it_cross_any(scene: Scene, named: m.Things, link: m.Relation, kind: m.Things) -> m.Things | None:
    """The features that it crosses say more than a yes would."""
    is_spatial = link.kind in ("crosses", "borders", "touches")
    return conditions.narrowed(scene, kind, inverse(link, named)) if is_spatial else None


@rule("Set <- Set relative? Cond -or_else Cond", "link.joined")
def not_one_or_else(scene: Scene, things: m.Things, relative: str | None, *choices: m.Condition) -> m.Things:
    require(not things.is_described)
    return narrowed(scene, things, relative, m.Joined("or", choices))


@rule("Set <- -is Name Set", "link.joined")
def is_it_the_largest(named: m.Things, things: m.Things) -> m.Things | None:
    """The one that is says more than a no would."""
    return things if things.rank and things.is_single and named.layer is things.layer else None


@rule("Set <- Set -or Set", "link.joined")
def each_with_its_own(first: m.Things, second: m.Things) -> m.Things | None:
    """Each side has its noun, and conditions after it: "old wells in Ash or new wells in Birch"."""
    sides = (first, second)
    require(
        all(it.is_described and not (it.is_implied or it.rank or it.scopes or it.others or it.name) for it in sides)
    )
    test = joined("or", map(_test_of, sides))
    return (
        m.Things(first.layer, steps=(n.Filter(test),), is_described=True, is_placed=True)
        if first.layer is second.layer
        else None
    )


@rule("Set <- Name -and -its -neighbours|relation", "link.joined")
def with_its_neighbours(scene: Scene, place: m.Things) -> m.Things:
    others = neighbours_of(scene, "borders", place)
    return replace(others, steps=(n.Filter(joined("or", map(_test_of, (place, others)))),))


@rule("Cond <- -in -both Set", "link.joined")
def in_both(places: m.Things) -> m.Relation | None:
    return m.Relation("crosses", places) if is_several(places) and places.kind == Kind.POLYGON else None


@rule("Set <- top Number -of? Set By", "link.joined")
def top_tenth(scene: Scene, way: str, share: m.Number, things: m.Things, key: m.Measure) -> m.Things:
    """By the percentile, so that all that tie are in."""
    require(share.plain_unit == unit_called("percent") and 0 < share.amount < 100)
    edge = m.Stat("percentile", 100 - share.amount if way == "desc" else share.amount)
    return conditions.narrowed(scene, things, m.Compare(key, m.Limit(">=" if way == "desc" else "<=", (edge,))))
