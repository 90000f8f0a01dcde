"""Conditions on how features stand to other features. A Rel is a relation that lacks its other end."""

from dataclasses import replace

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding.conditions import narrowed
from mapchat.language.binding.paths import is_unique
from mapchat.language.binding.values import narrowed_to
from mapchat.language.grammar.rules import rule, simple
from mapchat.language.lexicon import EVENT, Adjective, lexicon
from mapchat.language.linking.schema_words import unit_called
from mapchat.language.scene import Scene
from mapchat.language.search import charge, expect, given, pick, require
from mapchat.language.trees import VIEW
from mapchat.wordnet import base

_INVERSE = {"in": "has", "has": "in"} | {each: each for each in ("any", "crosses", "borders", "touches", "near")}
_ENDS = {"from": "origin", "to": "destination"}

simple("Rel <- relation", m.Relation)
simple("Rel <- wholly? -in", lambda wholly: m.Relation("wholly in" if wholly else "in"))
simple("Rel <- have|with", lambda word: m.Relation("has", is_finite=word == "have"))
simple("Rel <- of|for|at|from|to", lambda word: m.Relation("any", end=_ENDS.get(word, "")), "rule.loose")
simple("Rel <- field -in|to|from|at|of|by?", lambda role: m.Relation("any", role=role), "rule.loose")
simple("Rel <- Span -of|from|to|around|outside", lambda limit: m.Relation("near", distance=limit))
simple(
    "Cond <- -by Set",
    lambda it: m.Relation("any", it) if it.name or (it.steps and it.kind == Kind.NONE) else None,
    "rule.loose",
)
simple(
    "Cond <- -do|have|for|of|to|at|by Set mark -verb|soft?",  # whose rows a table has
    lambda things, mark: (
        m.Relation("keyed", replace(things, scopes=(VIEW,))) if mark == "view" and not things.scopes else None
    ),
    "rule.loose",
)
simple("Cond <- -outside -every? Set", lambda things: m.Not(m.Relation("in", things)))
simple("Cond <- -with|have? -without Set", lambda things: m.Not(m.Relation("has", things)))
simple(
    "Cond <- do|have|is Set -soft?",
    lambda word, things: (
        None
        if things.is_bare or (word == "is" and not things.name and things.size != 1) or (word == "is" and things.rank)
        else m.Relation("any", things)
    ),
    "rule.loose",
    "rule.loose",
)
# A verb whose noun is another layer's name: it has a row there.
simple("Cond <- -have? -is? done -Noun?", lambda links: m.Relation("has", m.Things(links[0].layer)), "rule.loose")
simple("Trait <- undone", lambda links: m.Not(m.Relation("has", m.Things(links[0].layer))))
simple(
    "Cond <- -is layer",
    lambda links: m.Relation("has", m.Things(links[0].layer)) if links[0].said[-1].endswith("ing") else None,
    "rule.loose",
)
# Of whatever the conversation is measuring from.
simple(
    "Cond <- Span -each_of_them?",
    lambda limit: m.Relation("near", distance=limit) if limit.operator else None,
    "rule.loose",
)


@rule("Cond <- -verb|done -anything", "rule.verb")
def won_something(scene: Scene) -> m.Relation:
    """It has some row in a table of events."""
    tables = (each for each in scene.vocabularies if each.data.is_table)
    return m.Relation("has many", m.Things(pick(tables)))


@rule("Cond <- -reached|reaches -from|by Set Reach")
@rule("Cond <- -reaches Set Reach")
def within_reach(things: m.Things, limit: m.Limit) -> m.Relation:
    return m.Relation("near", things, limit)


simple("Cond <- -reached|reaches Reach -from|of Set", lambda limit, things: within_reach(things, limit))


@rule("Rel <- verb by|in|at|to|for|from|with?", "rule.verb")
def somehow(verb: str, preposition: str | None) -> m.Relation:
    ends = (end for end in _ENDS.values() if lexicon().has(f"{end}s", base(verb, "v") or verb))
    return m.Relation("any", end=next(ends, _ENDS.get(preposition or "", "")))


@rule("Cond <- Rel Set -place_word?")
def related(link: m.Relation, things: m.Things) -> m.Relation:
    require(not (things.size or 0) > 1 or things.rank or things.is_referent or things.name)
    require(not (things.rank and things.rank.is_own) and (link.kind == "near" or not things.is_nearest))
    charge("attach.ranked", link.kind == "has" and things.rank and not things.rank.is_vague)
    return replace(link, things=things)


@rule("Cond <- Cond -and -not Name")
def but_not_the_other(link: m.Relation, other: m.Things) -> m.Joined | None:
    is_alike = link.things and link.things.name and link.things.layer is other.layer
    return m.Joined("and", (link, m.Not(replace(link, things=other)))) if is_alike else None


@rule("Cond <- -not Set")
def other_than(things: m.Things) -> m.Not | None:
    return m.Not(m.Relation("is", things)) if things.name or things.is_referent or things.steps else None


@rule("Cond <- -without Set", "rule.loose")
def without_some_of_those(scene: Scene, things: m.Things) -> m.Not | None:
    """Features of the kind that was just listed are left out of the list."""
    is_listed = scene.previous and scene.previous.plan and scene.layer_of(scene.previous.plan) is things.layer
    return other_than(things) if is_listed and len(things.steps) > 1 else None


@rule("Cond <- Rel Limit Set")
def borders_at_least(link: m.Relation, limit: m.Limit, things: m.Things) -> m.Compare:
    require(all(getattr(each, "is_whole", False) for each in limit.operands) and not things.reach)
    return m.Compare(m.Figure(m.COUNT, None, replace(things, reach=link)), limit)


@rule("Cond <- Rel -which Set -verb|relation|is?")
def inverse(link: m.Relation, things: m.Things) -> m.Relation:
    """For a clause with a gap: "that the river runs through"."""
    return replace(link, kind=given(_INVERSE.get(link.kind)), things=things, is_finite=False)


simple("Cond <- -relative|do? -without Set -have? Rel", lambda things, link: m.Not(inverse(link, things)), "rule.loose")


simple("Cond <- Set -is? Rel", lambda things, link: inverse(link, things), "rule.loose", "rule.loose")


simple("Cond <- -relative|do|is|have Set -is? Rel", lambda things, link: inverse(link, things), "rule.loose")


@rule("Cond <- Trait Set", "rule.loose")
def failed_an_inspection(scene: Scene, condition: m.Condition, things: m.Things) -> m.Relation | None:
    return m.Relation("has", narrowed(scene, things, condition)) if things.kind == Kind.NONE else None


@rule("Cond <- -in -all_of Set")
def in_all_of(things: m.Things) -> m.Relation | None:
    return m.Relation("in", replace(things, is_whole=True)) if things.kind == Kind.POLYGON else None


@rule("Set <- -overlap -between|of Set -and|with Set", "link.joined")
def overlap(scene: Scene, first: m.Things, second: m.Things) -> m.Things | None:
    is_ground = first.kind > Kind.POINT and second.kind == Kind.POLYGON
    return narrowed(scene, first, m.Relation("crosses", second)) if is_ground else None


@rule("Cond <- -with|have|in|at|from|of? -same Noun -is Set", "link.joined")
def in_the_same(scene: Scene, kind: m.Things, things: m.Things) -> m.Relation | None:
    return m.Relation("any", narrowed(scene, kind, m.Relation("any", things))) if things.is_single else None


@rule("Cond <- Rel Set -in|from|of|with|at Limit -distinct? field")
def in_several(link: m.Relation, things: m.Things, limit: m.Limit, links: m.Links) -> m.Compare:
    """As in "with shops in more than one town"."""
    own = m.Field(narrowed_to(links, lambda each: each.layer is things.layer and not is_unique(each.column)))
    require(not m.is_numeric(own) and getattr(limit.operands[0], "is_whole", False) and not things.reach)
    return m.Compare(m.Figure(m.Stat("count_distinct"), own, replace(things, reach=link)), limit)


@rule("Cond <- -have|is? done Limit -times", "link.joined")
def lent_often(links: m.Links, limit: m.Limit) -> m.Compare:
    return m.Compare(m.Figure(m.COUNT, None, m.Things(links[0].layer)), limit)


@rule("Cond <- -have|is? done cmp? Times or_more?", "link.joined")
def lent_twice(links: m.Links, before: str | None, times: float, after: str | None) -> m.Compare:
    return lent_often(links, m.Limit(before or after or "=", (m.Number(times),)))


@rule("Figure <- -how_often -is|have|do? Set -is? done", "link.joined")
def times_lent(scene: Scene, things: m.Things, links: m.Links) -> m.Figure:
    return m.Figure(m.COUNT, None, narrowed(scene, m.Things(links[0].layer), m.Relation("any", things)))


simple("Cond <- Cond -comma? -not_itself", lambda it: it if getattr(it, "kind", "") in ("near", "borders") else None)
simple("Cond <- Rel -every Set", lambda link, things: related(link, things) if _is_beyond(link) else None)


def _is_beyond(link: m.Relation) -> bool:
    """Far from every one is near none."""
    return link.distance is not None and link.distance.operator in (">", ">=")


@rule("Cond <- -have|with|is? Name -is? nearest Noun?", "rule.loose")
def nearest_is(things: m.Things, way: str, kind: m.Things | None) -> m.Matches:
    """As in "that have Mill School as their nearest"."""
    kind = kind or m.Things(things.layer)
    require(way != "desc" and kind.layer is things.layer and things.kind != Kind.NONE)
    return m.Matches("=", m.Of(None, replace(kind, rank=m.Rank(m.Distance(), False))), things.name)


@rule("Cond <- -have? -is|soft? done When", "link.joined")
def inspected_then(scene: Scene, links: m.Links, limit: m.Limit) -> m.Relation:
    """The time is that of a row in the verb's table."""
    return m.Relation("has", narrowed(scene, m.Things(links[0].layer), m.Compare(None, limit)))


@rule("Cond <- -with|relative quantifier Set -is|have? Cond", "link.joined")
def all_of_whose(scene: Scene, quantifier: str, things: m.Things, condition: m.Condition) -> m.Condition:
    """It has to have some."""
    if quantifier in ("most", "mostly"):
        return m.Compare(m.Share(m.Figure(m.COUNT, None, things), condition), m.Limit(">", (m.Number(50),)))
    exceptions = m.Relation("has", narrowed(scene, things, m.Not(condition)))
    return m.Joined("and", (m.Relation("has", things), m.Not(exceptions)))


@rule("Cond <- -mostly Cond", "link.joined")
def mostly_in(condition: m.Relation | m.Not) -> m.Compare:
    return m.Compare(m.Share(None, condition), m.Limit(">", (m.Number(50),)))


@rule("Cond <- -only_partly Cond", "link.joined")
def only_partly_in(link: m.Relation) -> m.Joined | None:
    return m.Joined("and", (link, m.Not(replace(link, kind="wholly in")))) if link.kind == "in" else None


simple("Cond <- -partly_outside -of? Set", lambda things: m.Not(m.Relation("wholly in", things)))
simple("Cond <- -leaves Set", lambda things: only_partly_in(m.Relation("in", things)))
simple("Cond <- -both_ways field", lambda links: m.Joined("versus", (m.Has(links), m.Not(m.Has(links)))), "link.joined")


@rule("Cond <- Span -just_outside -of? Set")
def just_outside(limit: m.Limit, things: m.Things) -> m.Condition:
    near = m.Relation("near", things, limit)
    return m.Joined("and", (near, m.Not(m.Relation("in", things)))) if things.kind == Kind.POLYGON else near


@rule("Cond <- Rel -quantifier Set", "link.joined")
def near_every(link: m.Relation, things: m.Things) -> m.Relation | None:
    return replace(link, kind="near each", things=things) if link.distance and not _is_beyond(link) else None


@rule("Cond <- -with Set -is quantifier Cond", "link.joined")
def whose_are_all(scene: Scene, things: m.Things, quantifier: str, condition: m.Condition) -> m.Condition:
    return all_of_whose(scene, quantifier, things, condition)


@rule("Cond <- -with|have quantifier -of? -its? Set -is? Cond", "link.joined")
def have_all_their(scene: Scene, quantifier: str, things: m.Things, condition: m.Condition) -> m.Condition | None:
    return all_of_whose(scene, quantifier, things, condition) if quantifier == "all" or things.is_bare else None


@rule("Cond <- -with|have quantifier Trait Noun?", "link.joined")
def have_only(scene: Scene, quantifier: str, trait: m.Condition, kind: m.Things | None) -> m.Condition:
    return all_of_whose(scene, quantifier, kind or m.Things(pick(m.layers_of(trait)[:2])), trait)


@rule("Cond <- -with|have Limit -of -its? Set -is? Cond", "link.joined")
def half_of_their(limit: m.Limit, things: m.Things, condition: m.Condition) -> m.Compare:
    amount = expect(limit.operands[0], m.Number)
    require(amount.plain_unit == unit_called("percent") or (amount.is_bare and 0 < amount.amount < 1))
    return m.Compare(m.Share(m.Figure(m.COUNT, None, things), condition), limit)


@rule("Cond <- -with -whose_nearest Set -is|have? Cond", "link.joined")
def whose_nearest(scene: Scene, kind: m.Things, condition: m.Condition) -> m.Compare:
    """The nearest one that meets the condition is as near as any."""
    return m.Compare(m.Distance(narrowed(scene, kind, condition)), m.Limit("<=", (m.Distance(kind),)))


simple(
    "Cond <- -with -whose_nearest Noun -is Name", lambda kind, things: nearest_is(things, "asc", kind), "link.joined"
)


@rule("Cond <- -with|have -its? ordinal Noun -is? When", "link.joined")
def first_order_in(ordinal: str, things: m.Things, limit: m.Limit) -> m.Compare | None:
    """By the dates of each feature's own rows."""
    first = m.Figure(m.Stat("min" if ordinal == "1" else "max"), m.Quality(Adjective(EVENT, more=True)), things)
    return m.Compare(first, limit) if ordinal in ("1", "-1") else None
