"""What stands for features: layers, values, names and pronouns."""

from dataclasses import replace

import numpy as np

from mapchat import wordnet
from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.geo.text import name_words, singular
from mapchat.language import meaning as m
from mapchat.language import names
from mapchat.language.binding import conditions, sets
from mapchat.language.binding.paths import alias_of, is_unique, share_found
from mapchat.language.binding.values import chosen, narrowed_to
from mapchat.language.grammar.rules import rule, simple
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.schema_words import is_flag, is_listed, is_money, names_people, words_in_name
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scene import Scene
from mapchat.language.search import charge, given, pick, require
from mapchat.language.trees import VIEW, Through, call, conditions_of, equated, negated, positive
from mapchat.language.words import singulars, words_of
from mapchat.plan import nodes as n
from mapchat.project.map_layer import MapLayer

_REFERS = 0.6  # of a field's values, which must be another layer's names for the field to stand for its features

simple("Noun <- Noun -generic", lambda things: things if things.is_bare or things.is_implied else None, "rule.loose")
simple("Noun <- field", lambda links: m.Things(links[0].layer) if _stands_for_rows(links[0]) else None, "rule.loose")
simple("Noun <- field", lambda links: _events(links[0]), "rule.loose")
simple("Noun <- Noun -thing", lambda things: replace(things, amount=None) if things.amount else None, "link.joined")
simple("Noun <- done Noun", lambda links, things: things if things.layer is links[0].layer else None)
simple(
    "Set <- Set -is? done",
    lambda things, links: things if things.layer is links[0].layer and not things.is_referent else None,
)
simple(
    "Set <- -its Noun",
    lambda scene, kind: conditions.narrowed(scene, kind, m.Relation("any", scene.referent(several=True))),
    "rule.loose",
)
simple("Name <- name", lambda scene, links: names.named(scene, links))
simple(
    "Name <- Noun -hash|row? Number",
    lambda scene, kind, amount: names.numbered(scene, kind.own, amount) if kind.is_bare else None,
)
simple(
    "Name <- field Name",
    lambda links, things: (
        things if any(k.column is things.own.data.label_column and len(k.said) == 1 for k in links) else None
    ),
)
simple("Name <- -title Name", lambda things: things if names_people(things.own.name) else None, "link.joined")
simple("Set <- Name")
simple("Set <- point", lambda position: m.Things(None, (n.Origin("point", position),)))
simple("Set <- -centre", lambda scene: m.Things(None, (n.Origin("point", scene.snapshot.view.center),)))
simple("Set <- -pin", lambda: m.Things(None, (n.Origin("pin"),)))


@rule("Noun <- layer")
def layer(links: m.Links) -> m.Things:
    link = chosen(links, links[:4])
    is_one_row = link.before[-1:] in (("an",), ("a",), ("any",), ("one",), ("single",)) and not link.is_an_amount
    return m.Things(link.layer, amount=None if is_one_row or singulars(link.said) != link.said else _amount_in(link))


@rule("Measure <- done")
def budgeted(links: m.Links) -> m.Field:
    return m.Field((given(_amount_in(links[0])),), is_counted=True)


def _amount_in(link: Link) -> Link | None:
    """The field of a table that is called just an amount, or what the table is."""
    if link.namesake:
        return replace(link, field=link.namesake)
    prices = [each.name for each in link.layer.figures if link.layer.data.is_table and is_money(each)]
    if len(prices) == 1 and lexicon().has("money", link.said[-1]):  # the budget of a table of budgets
        return replace(link, field=prices[0])
    found = [each for each in link.layer.figures if link.layer.data.is_table and words_in_name(each.name) & {"amount"}]
    names = [
        each.name
        for each in found
        if all(word in ("amount", "amt") or "plain_unit" in lexicon().tags(word) for word in name_words(each.name))
    ]
    return replace(link, field=names[0]) if len(names) == 1 else None


@rule("Set <- -article layer", "refer.definite")
def the_district(scene: Scene, links: m.Links) -> m.Things | None:
    return scene.the(links[0].layer) if links[0].before[-1:] == ("the",) and not links[0].is_plural else None


@rule("Noun <- value")
def kind_of_thing(scene: Scene, links: m.Links) -> m.Things:
    """A value that stands for the features that have it: "cafes"."""
    layer = pick(m.layers_of(m.Equals(links))[:4])
    fields = [link.field for link in links if link.layer is layer]
    is_noun = is_listed(fields[0], "kind_fields") or any(is_listed(name, "noun_fields") for name in fields)
    charge("rule.value_noun" if is_noun else "rule.value_not_noun")
    charge("bind.other_field", names.rarity(links, layer))
    return conditions.narrowed(scene, m.Things(layer, is_implied=True), m.Equals(links))


@rule("Noun <- field", "rule.value_not_noun")
def flagged(scene: Scene, links: m.Links) -> m.Things:
    """A yes-or-no field that is named like a thing stands for the features that are one: "evacuation routes"."""
    own = narrowed_to(links, lambda link: is_flag(link.column) and _is_a_noun(link.said[-1]))
    return conditions.narrowed(scene, m.Things(own[0].layer, is_implied=True), m.Has(own[:1]))


@rule("Noun <- value field", "rule.loose")
def the_western_basin(scene: Scene, values: m.Links, fields: m.Links) -> m.Things:
    """The polygons that have the value, as one place."""
    link = narrowed_to(values, lambda link: link.column is fields[0].column and link.layer.shapes.kind == Kind.POLYGON)[
        0
    ]
    charge("rule.value_not_noun")
    return conditions.narrowed(scene, m.Things(link.layer, is_implied=True), m.Equals((link,)))


@rule("Noun <- -thing", "rule.any_thing")
def anything(scene: Scene) -> m.Things | None:
    parts = [m.Things(layer) for layer in scene.drawn]
    return m.union_of(parts, is_implied=True) if parts else None


@rule("Noun <- -anyone", "rule.loose")
def people(scene: Scene) -> m.Things:
    layer = pick(layer for layer in scene.vocabularies if names_people(layer.name))
    charge("rule.rare", 2 * any("population" in words_in_name(it.name) for it in scene.mentioned))  # they are residents
    return m.Things(layer)


@rule("Noun <- field -layer?", "rule.rare")
def referred_to(scene: Scene, links: m.Links) -> m.Things:
    """A field that holds the names of another layer's features stands for those: "county seats"."""
    link = chosen(links, links[:2])
    return m.Things(pick(_named_by(scene, link)), reach=m.Relation("role", role=(link,)))


def _is_a_noun(word: str) -> bool:
    return "n" in wordnet.entry(singular(word)).parts and not wordnet.is_surely_verb(word)


def _stands_for_rows(link: Link) -> bool:
    """Whether it is the id of something that has no layer, and one row each: EMPLOYEE_ID, for "employees"."""
    return is_listed(link.field, "ids") and is_unique(link.column) and not is_listed(" ".join(link.said), "ids")


def _events(link: Link) -> m.Things | None:
    """A date that is named by a plural noun stands for the rows that have one: "premieres"."""
    is_event = link.is_plural and not lexicon().tags(link.said[-1]).keys() - {"generic"} and link.said[-1] != "dates"
    if not (is_event and link.column.dates is not None) or "last" in name_words(link.field):
        return None
    dated = n.Filter(call("not", call("is null", n.Name(link.field))))
    return m.Things(link.layer, steps=(dated,) * (not link.column.present.all()))


def _named_by(scene: Scene, link: Link) -> list[MapLayer]:
    is_text = not link.column.holds_figures and link.column is not link.layer.data.label_column
    others = scene.vocabularies if is_text and link.score >= 0.9 and link.layer.shapes.kind == Kind.POLYGON else {}
    labels = ((other, other.data.label_column) for other in others if other is not link.layer)
    return [other for other, label in labels if label and share_found(link.column, label) >= _REFERS]


@rule("Measure <- field Noun", "link.joined")
def role_with_noun(scene: Scene, links: m.Links, things: m.Things) -> m.Field | None:
    """The noun only says what the field's values name."""
    return m.Field(links) if things.is_bare and things.layer in _named_by(scene, links[0]) else None


@rule("Set <- Noun")
@rule("Set <- Noun -of|in|for Set")
def noun(scene: Scene, things: m.Things, owner: m.Things | None = None) -> m.Things | None:
    """For a role, the features that its field names, each within the polygon that names it."""
    if not (things.reach and things.reach.kind == "role"):
        return None if owner else things
    (link,) = things.reach.role
    require(owner is None or owner.layer is link.layer)
    owners = n.Locate(sets.table(scene, owner or m.Things(link.layer)), alias_of(scene, link.layer))
    test = call("=", n.Name(given(things.own.data.label_column).name), Through(owners, n.Name(link.field)))
    return m.Things(
        things.layer, steps=(n.Filter(test),), size=1 if owner and owner.is_single else None, is_whole=bool(owner)
    )


@rule("Name <- name Noun")
def name_with_noun(scene: Scene, links: m.Links, kind: m.Things) -> m.Things:
    """It should have the value that the noun stands for."""
    require(not (kind.others or kind.reach))
    things = names.named(scene, links, kind)
    rows = np.array(next(link.rows for link in links if link.layer is kind.layer))
    for name, values in filter(None, map(equated, conditions_of(kind.steps))):
        cells = Column.trimmed_cells(*kind.own.data.column_at(name.name, rows)) if isinstance(name, n.Name) else []
        charge("rule.rare", {*map(n.Literal, cells)}.isdisjoint(values))
    return things


simple("Name <- Noun -of|named|hash? name", lambda scene, kind, links: name_with_noun(scene, links, kind))


@rule("Name <- Noun -row Number")
def row_seven(kind: m.Things, row: m.Number) -> m.Things:
    require(kind.is_bare and row.is_whole and row.amount < kind.own.data.span)
    title = kind.own.labels(np.array([int(row.amount)]))[0]
    return m.Things(kind.layer, steps=(n.Rows((int(row.amount),), title),), name=title)


@rule("Set <- Name -comma|in? Set", "rule.loose")
def name_with_place(scene: Scene, things: m.Things, place: m.Things) -> m.Things:
    """A place that tells features of one name apart."""
    require(place.name and place.kind == Kind.POLYGON != things.kind)
    return conditions.narrowed(scene, names.without_doubt(things), m.Relation("in", place))


@rule("Set <- Noun -named name")
def all_named(scene: Scene, kind: m.Things, links: m.Links) -> m.Things:
    return replace(names.without_doubt(names.named(scene, links, kind)), name="", is_whole=True)


@rule("Set <- -pronoun? -selected -thing|ones?")
@rule("Set <- -thing|ones -selected")
def selection(scene: Scene) -> m.Things:
    return scene.selection or m.Things(None, (n.Origin("selection"),))


simple(
    "mark <- -selected -distinct|other|soft -ones|Noun|soft?", lambda: "now", "rule.loose"
)  # "I picked a different one"
simple("mark <- mark -of -selected", lambda mark: mark if mark == "rest" else None, "link.joined")
simple("mark <- -wrong -Noun|field|ones|period|word -comma", lambda: "instead")


@rule("Set <- -pronoun? -selected Set")
@rule("Set <- Set -selected")
def selected_parks(scene: Scene, things: m.Things) -> m.Things:
    require(not (things.scopes or things.others or things.name or things.is_open or things.rank))
    size = len(scene.snapshot.selection.rows(things.own.id))
    charge("rule.rare", not size)
    return replace(things, scopes=(n.Origin("selection"),), size=size)


simple("Set <- pronoun -ones|thing|anyone?", lambda scene, number: scene.referent(several=number == "many"))
simple(
    "Set <- -among|of -article Number",
    lambda scene, size: found if (found := scene.referent(several=True)).size == size.amount else None,
    "link.joined",
)
simple("Set <- -which -ones", lambda scene: scene.referent(several=True), "refer.implied")
simple("Set <- -back Set", lambda things: things if things.is_referent or things.name else None)


@rule("Set <- pronoun Number? Noun")
def that_station(scene: Scene, number: str, size: m.Number | None, kind: m.Things) -> m.Things:
    things = those_stations(scene, size, kind)
    charge("refer.number", 2 * (number == "one" and (things.size or 0) > 1 and not things.name))
    return things


@rule("Set <- -back|earlier Number? Noun")
def those_stations(scene: Scene, size: m.Number | None, kind: m.Things) -> m.Things:
    require(not kind.others)
    return scene.referent(several=True, layer=kind.own, size=size.amount if size else None)


simple("Set <- ordinal Noun", lambda scene, ordinal, kind: _at(those_stations(scene, None, kind), int(ordinal)))


simple("Set <- -pronoun? Noun -earlier", lambda scene, kind: those_stations(scene, None, kind))


@rule("Set <- -pronoun Noun", "rule.loose")
def these_parcels(scene: Scene, kind: m.Things) -> m.Things | None:
    """Those on the map, if nothing has been asked or selected."""
    return kind if kind.is_bare and not scene.turns and not scene.earlier and not scene.selection else None


@rule("Set <- -pronoun Number? Noun", "refer.selection")
def these_two_towns(scene: Scene, size: m.Number | None, kind: m.Things) -> m.Things | None:
    """Those that are selected, if no answer has shown any."""
    found = selected_parks(scene, kind)
    is_shown = any(part.layer is kind.layer for each in scene.earlier for part in each.things.parts)
    return found if found.size and not is_shown and (size is None or size.amount == found.size) else None


@rule("Set <- -neighbours")
def neighbours(scene: Scene) -> m.Things:
    return m.Things(pick(it for it in scene.drawn if it.shapes.kind == Kind.POLYGON), reach=m.Relation("borders"))


@rule("Set <- -rest", "rule.loose")
def the_rest(scene: Scene) -> m.Things:
    """Those that failed the last condition."""
    rows = scene.things_of(given(given(scene.previous).plan))
    last = pick(conditions_of(rows.steps[-1:]))
    scopes = tuple(scope for scope in rows.scopes if scope != VIEW)
    return replace(rows, scopes=scopes, steps=(*rows.steps[:-1], n.Filter(negated(last))), name="")


simple("Set <- -other Noun", lambda scene, kind: rest if (rest := the_rest(scene)).layer is kind.layer else None)
simple("Noun <- Noun -place_word", lambda it: it if it.is_bare and it.kind == Kind.POLYGON else None, "rule.loose")


@rule("Set <- -list_before")
def the_list_before(scene: Scene) -> m.Things | None:
    return next(iter([each.things for each in scene.earlier if not each.things.is_single][1:]), None)


@rule("Set <- -first_list")
def the_first_list(scene: Scene) -> m.Things | None:
    return next((each.things for each in reversed(scene.earlier) if not each.things.is_single), None)


@rule("Set <- -back? -original name|value -Noun? -list")
@rule("Set <- -back name|value -Noun? -list")
def the_list_of(scene: Scene, links: m.Links) -> m.Things | None:
    """The first list that was picked by that name or value."""

    def is_picked(plan: n.Pipeline) -> bool:
        return any(getattr(part, "name", getattr(part, "value", None)) in links[0].values for part in n.walk(plan))

    lists = (each for each in reversed(scene.earlier) if each.plan and not each.things.is_single)
    return next((each.things for each in lists if is_picked(given(each.plan))), None)


@rule("Set <- ordinal -ones")
@rule("Set <- -article ordinal")
def the_second_one(scene: Scene, ordinal: str) -> m.Things:
    return _at(scene.referent(several=True), int(ordinal))


simple(
    "Set <- -hash Number -ones?",
    lambda scene, at: the_second_one(scene, f"{at.amount:g}") if at.is_whole else None,
    "rule.loose",
)


@rule("Set <- ordinal Number -ones?")
def the_first_two(scene: Scene, ordinal: str, count: m.Number) -> m.Things:
    things = scene.referent(several=True)
    require(ordinal == "1" and count.is_whole and 1 < count.amount <= (things.size or 0) and not things.others)
    return replace(things, steps=(*things.steps, n.Take(int(count.amount))), size=int(count.amount))


def _at(things: m.Things, place: int) -> m.Things:
    place = (things.size or 0) if place < 0 else place
    require(0 < place <= (things.size or place) and not things.rank)
    whole = m.Things(None, things.scopes) if things.others else things
    return replace(whole, steps=(*whole.steps, n.Take(1, place - 1)), size=1)


@rule("Set <- -remaining")
def the_remaining_ones(scene: Scene) -> m.Things:
    """Those that are left once some were taken out, and otherwise those that were not picked."""
    tests = conditions_of(given(given(scene.previous).plan).steps)
    return the_rest(scene) if tests and positive(tests[-1]) == tests[-1] else scene.referent(several=True)


@rule("Noun <- word done", "link.joined")
def vehicles_towed(scene: Scene, noun: str, links: m.Links) -> m.Things | None:
    """What each of the verb's rows is about, if it has no layer of its own and a field says which kind it is."""
    words, layer = singulars(words_of(noun)), links[0].layer
    kinds = {name for name in layer.columns if is_listed(name, "kind_fields")}
    is_described = any(link.field in kinds for link in scene.vocabularies[layer].as_field((*words, "type")))
    return (
        m.Things(layer) if is_described and not any(it.as_layer(words) for it in scene.vocabularies.values()) else None
    )
