"""Sets of features: nouns, names, pronouns, and what narrows or ranks them."""

import re
from dataclasses import replace

import numpy as np

from mapchat.geo.shapes import Kind
from mapchat.geo.text import singular
from mapchat.language import meaning as m
from mapchat.language import names
from mapchat.language.binding import conditions, measures, sets
from mapchat.language.binding.values import chosen
from mapchat.language.binding.ways import share_found
from mapchat.language.grammar.conditions import inverse
from mapchat.language.grammar.rules import rule
from mapchat.language.linking.schema_words import is_listed
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scene import Scene
from mapchat.language.scoring import Feature, Option, features, option
from mapchat.language.trees import call, equated, joined
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.project.map_layer import MapLayer

Sets = list[Option[m.Things]]
_REFERS = 0.6  # of a field's values, which must be another layer's names for the field to stand for its features


@rule("Noun <- layer")
def layer(links: m.Links) -> Sets:
    return [Option(m.Things(link.layer), chosen(links, link)) for link in links[:4]]


@rule("Set <- -article layer", "refer.definite")
def the_district(scene: Scene, links: m.Links) -> m.Things | None:
    before, noun = scene.question[: links[0].span[0]].lower().split(), scene.question[slice(*links[0].span)].lower()
    return scene.the(links[0].layer) if before[-1:] == ["the"] and singular(noun) == noun else None


@rule("Noun <- value")
def kind_of_thing(scene: Scene, links: m.Links) -> Sets:
    """A value that stands for the features that have it: "cafes"."""
    found = []
    for layer in measures.layers_of(m.Equals(links))[:4]:
        fields = [link.field for link in links if link.layer is layer]
        is_noun = (
            is_listed(fields[0], "noun_fields")
            or is_listed(fields[0], "kind_fields")
            or any(is_listed(name, "noun_fields") for name in fields)
        )
        for each in conditions.narrowed(scene, m.Things(layer, is_implied=True), m.Equals(links)):
            rarity = Feature("bind.other_field", names.rarity(links, layer))
            found.append(each.giving(each.value, "rule.value_noun" if is_noun else "rule.value_not_noun", (rarity,)))
    return found


@rule("Noun <- thing", "rule.any_thing")
def anything(scene: Scene, _word: str) -> m.Things | None:
    parts = [m.Things(layer) for layer in scene.snapshot.visible_layers if not layer.data.is_table]
    return replace(parts[0], others=tuple(parts[1:]), is_implied=True) if parts else None


@rule("Noun <- field -layer?", "rule.rare")
def referred_to(scene: Scene, links: m.Links) -> Sets:
    """A field that holds the names of another layer's features stands for those: "county seats"."""
    return [
        Option(m.Things(other, reach=m.Relation("role", role=(link,))), chosen(links, link))
        for link in links[:2]
        for other in _named_by(scene, link)
    ]


def _named_by(scene: Scene, link: Link) -> list[MapLayer]:
    if (
        link.column.holds_figures
        or link.column is link.layer.data.label_column
        or link.score < 0.9
        or link.layer.shapes.kind != Kind.POLYGON
    ):
        return []
    labels = ((other, other.data.label_column) for other in scene.vocabularies if other is not link.layer)
    return [other for other, label in labels if label and share_found(link.column, label) >= _REFERS]


@rule("Measure <- field Noun")
def role_with_noun(scene: Scene, links: m.Links, things: m.Things) -> Option[m.Field] | None:
    """The noun only says what the field's values name."""
    return (
        option(m.Field(links), "link.joined") if things.is_bare and things.layer in _named_by(scene, links[0]) else None
    )


@rule("Set <- Noun")
def noun(scene: Scene, things: m.Things) -> m.Things:
    return _role_filled(scene, things, None) if things.reach and things.reach.kind == "role" else things


def _role_filled(scene: Scene, things: m.Things, owner: n.Pipeline | None) -> m.Things:
    """The features that the role's field names, each within the polygon that names it."""
    label = things.layer.data.label_column if things.layer else None
    assert things.reach and things.layer and label
    (link,) = things.reach.role
    owners = owner or n.Pipeline(scene.source(link.layer))
    alias = measures.free_alias(link.layer, things.layer)
    steps = (n.Locate(owners, alias), n.Filter(call("=", n.Name(label.name), n.Name(f"{alias}.{link.field}"))))
    return replace(things, steps=steps, reach=None)


@rule("Set <- Noun -of|in|for Set")
def role_of(scene: Scene, things: m.Things, owner: m.Things) -> Sets:
    is_role = things.reach and things.reach.kind == "role" and things.reach.role[0].layer is owner.layer
    size = 1 if owner.is_single else None
    return (
        [
            each.giving(replace(_role_filled(scene, things, each.value), size=size, is_whole=True))
            for each in sets.tables(scene, owner)
        ]
        if is_role
        else []
    )


@rule("Name <- name")
def name(scene: Scene, links: m.Links) -> Sets:
    return names.named(scene, links)


@rule("Name <- name Noun")
def name_with_noun(scene: Scene, links: m.Links, kind: m.Things) -> Sets:
    found = names.named(scene, links, of=kind) if not (kind.others or kind.reach) else []
    return [each.giving(each.value, "rule.rare" * (not _could_be(kind, each.value))) for each in found]


def _could_be(kind: m.Things, named: m.Things) -> bool:
    """Whether the named feature has the value that the noun stands for."""
    rows = names.rows_of(named)
    tests = [sides for step in kind.steps if isinstance(step, n.Filter) and (sides := equated(step.condition))]
    columns = [
        (kind.layer.columns[name.name], values) for name, values in tests if kind.layer and isinstance(name, n.Name)
    ]
    return all({n.Literal(cell) for cell in column.trimmed_cells(rows)} & {*values} for column, values in columns)


@rule("Name <- Noun -of|named|hash? name")
def noun_with_name(scene: Scene, kind: m.Things, links: m.Links) -> Sets:
    return name_with_noun(scene, links, kind)


@rule("Name <- Noun -hash|row? Number")
def ward_seven(scene: Scene, kind: m.Things, amount: m.Number) -> Sets:
    return names.numbered(scene, kind, amount) if kind.is_bare and amount.is_whole else []


@rule("Name <- Noun -row Number")
def row_seven(kind: m.Things, row: m.Number) -> m.Things | None:
    if not (kind.is_bare and kind.layer and row.is_whole and row.amount < len(kind.layer.data)):
        return None
    title = kind.layer.labels(np.array([int(row.amount)]))[0]
    return m.Things(kind.layer, steps=(n.Rows((int(row.amount),), title),), name=title)


@rule("Name <- Name -comma Noun -comma")
def with_its_layer(things: m.Things, kind: m.Things) -> m.Things | None:
    return things if kind.is_bare and kind.layer is things.layer else None


@rule("Set <- Name")
def named(things: m.Things) -> m.Things:
    return things


@rule("Set <- Name -comma|in? Set", "rule.loose")
def name_with_place(scene: Scene, things: m.Things, place: m.Things) -> Sets:
    """A place that tells features of one name apart."""
    is_place = place.name and place.kind == Kind.POLYGON and things.kind != Kind.POLYGON
    found = conditions.narrowed(scene, names.without_doubt(things), m.Relation("in", place)) if is_place else []
    return [each.giving(each.value, names.settled(things)) for each in found]


@rule("Set <- Noun -named name")
def all_named(scene: Scene, kind: m.Things, links: m.Links) -> Sets:
    """All that have the name."""
    return [
        each.giving(replace(names.without_doubt(each.value), name="", is_whole=True), names.settled(each.value))
        for each in names.named(scene, links, of=kind)
    ]


@rule("Set <- point")
def point(position: tuple[float, float]) -> m.Things:
    return m.Things(None, (n.Origin("point", position),))


@rule("Set <- pin")
def pin(_words: str) -> m.Things:
    return m.Things(None, (n.Origin("pin"),))


@rule("Set <- centre")
def centre(scene: Scene, _words: str) -> m.Things:
    return point(scene.snapshot.view.center)


@rule("Set <- selected -thing|ones?")
@rule("Set <- -thing|ones selected")
def selection(scene: Scene, _words: str) -> m.Things:
    return scene.selection or m.Things(None, (n.Origin("selection"),))


@rule("Set <- selected Set")
def selected_parks(scene: Scene, _words: str, things: m.Things) -> m.Things | None:
    if things.layer is None or things.scopes or things.others or things.name or things.is_open:
        return None
    size = len(scene.snapshot.selection.rows(things.layer.id))
    return option(replace(things, scopes=(n.Origin("selection"),), size=size), "rule.rare" * (not size))  # type: ignore[return-value]


@rule("Set <- Set selected")
def parks_i_selected(scene: Scene, things: m.Things, words: str) -> m.Things | None:
    return selected_parks(scene, words, things)


@rule("Set <- pronoun -ones|thing?")
def those(scene: Scene, number: str) -> Sets:
    return scene.referents(several=number == "many")


@rule("Set <- -which ones", "refer.implied")
def which_ones(scene: Scene, _word: str) -> Sets:
    return scene.referents(several=True)


@rule("Set <- pronoun Number? Noun")
def those_stations(scene: Scene, _number: str | None, size: m.Number | None, kind: m.Things) -> Sets:
    return (
        scene.referents(several=True, layer=kind.layer, size=size.amount if size else None)
        if kind.layer and not kind.others
        else []
    )


@rule("Set <- -pronoun Noun", "rule.loose")
def these_parcels(scene: Scene, kind: m.Things) -> m.Things | None:
    """Those on the map, if none has been shown and the view is spoken of or nothing has been asked."""
    return kind if kind.is_bare and not scene.earlier and not scene.selection else None


@rule("Set <- -back Number? Noun")
@rule("Set <- -earlier Number? Noun")
def back_to_the_stations(scene: Scene, size: m.Number | None, kind: m.Things) -> Sets:
    return those_stations(scene, None, size, kind)


@rule("Set <- Noun -earlier")
def stations_from_before(scene: Scene, kind: m.Things) -> Sets:
    return those_stations(scene, None, None, kind)


@rule("Set <- -back Set")
def back_to(things: m.Things) -> m.Things | None:
    return things if things.is_referent or things.name else None


@rule("Set <- first_list")
def the_first_list(scene: Scene, _words: str) -> m.Things | None:
    lists = [each.things for each in scene.earlier if not each.things.is_single]
    return lists[-1] if lists else None


@rule("Set <- ordinal -ones")
@rule("Set <- -article ordinal")
@rule("Set <- ordinal", "rule.rare")
def the_second_one(scene: Scene, ordinal: str) -> Sets:
    return [each.giving(found) for each in scene.referents(several=True) if (found := _at(each.value, int(ordinal)))]


@rule("Set <- -hash Number -ones?", "rule.loose")
def number_two(scene: Scene, place: m.Number) -> Sets:
    return the_second_one(scene, str(int(place.amount))) if place.is_whole and place.amount else []


@rule("Set <- ordinal Noun")
def the_second_station(scene: Scene, ordinal: str, kind: m.Things) -> Sets:
    return [
        each.giving(found)
        for each in those_stations(scene, None, None, kind)
        if (found := _at(each.value, int(ordinal)))
    ]


def _at(things: m.Things, place: int) -> m.Things | None:
    place = (things.size or 0) if place < 0 else place
    if not 0 < place <= (things.size or place) or things.rank:
        return None
    whole = m.Things(None, things.scopes) if things.others else things
    return replace(whole, steps=(*whole.steps, n.Take(1, place - 1)), size=1)


def _is_open(condition: m.Condition) -> bool:
    """Whether it ends in a common noun."""
    inner = condition.condition if isinstance(condition, m.Not) else condition
    things = inner.things if isinstance(inner, m.Relation) else getattr(getattr(inner, "measure", None), "things", None)
    return bool(things and things.layer and not things.name and not things.is_referent)


@rule("Set <- Set relative? Cond")
def narrowed(scene: Scene, things: m.Things, relative: str | None, condition: m.Condition) -> Sets:
    inner = condition.condition if isinstance(condition, m.Not) else condition
    link = inner if isinstance(inner, m.Relation) else None
    if things.reach and link and link.kind == "any" and link.things and inner is condition:  # "neighbouring wards of X"
        condition = replace(things.reach, things=link.things)
        things = replace(things, reach=None)
    elif link and link.things is None:
        return []
    is_finite = not relative and link and link.is_finite
    own = features(
        "attach.high" * things.is_open,
        "attach.finite" * bool(is_finite),
        "attach.named" * bool(things.name or (things.is_single and things.is_referent)),
    )
    is_placed = things.is_placed or bool(link and not relative and link.kind in ("in", "near"))
    found = conditions.narrowed(scene, things, condition)
    return [
        each.giving(replace(each.value, is_open=_is_open(condition), is_placed=is_placed, is_described=True), own)
        for each in found
    ]


@rule("Set <- Trait Set", "attach.before")
def described(scene: Scene, condition: m.Condition, things: m.Things) -> Sets:
    is_plain = not (
        things.name or things.is_referent or things.is_open or things.is_placed or things.rank or things.reach
    )
    return conditions.narrowed(scene, things, condition) if is_plain else []


@rule("Set <- Name -place_word|of? Set", "rule.loose")
def place_before_noun(scene: Scene, place: m.Things, things: m.Things) -> Sets:
    is_plain = not (things.name or things.is_referent or things.is_open or things.is_placed)
    is_title = re.search(
        rf"{re.escape(place.name)}( [A-Z][a-z]+)+(?<!s)\b(?! [A-Z])", scene.question
    )  # of one feature, which is not there
    return (
        conditions.narrowed(scene, things, m.Relation("in", place))
        if place.kind == Kind.POLYGON and is_plain and not is_title
        else []
    )


@rule("Set <- Set Span -each_of_them?")
def within_reach(things: m.Things, limit: m.Limit) -> m.Things | None:
    """Of a subject that is named elsewhere: "with a park within a mile"."""
    is_free = things.layer and not (things.reach or things.name or things.is_referent)
    return (
        replace(things, reach=m.Relation("near", distance=limit))
        if is_free and conditions.fixed_distance(limit)
        else None
    )


@rule("Set <- relation Noun")
def neighbouring(kind: str, things: m.Things) -> m.Things | None:
    return replace(things, reach=m.Relation(kind)) if kind == "borders" and things.kind == Kind.POLYGON else None


@rule("Set <- field Noun", "rule.loose")
def with_role(role: m.Links, things: m.Things) -> m.Things | None:
    is_key = things.is_bare and any(link.layer is things.layer and not link.column.is_category for link in role)
    return replace(things, reach=m.Relation("any", role=role)) if is_key else None


@rule("Set <- Set Rel? -which Set", "rule.loose")
def in_which(scene: Scene, things: m.Things, link: m.Relation | None, asked: m.Things) -> Sets:
    """ "The school is in which city?" """
    found = inverse(link or m.Relation("any"), things) if things.is_single else None
    return conditions.narrowed(scene, asked, found) if found else []


@rule("Set <- Rel -which Noun -is|do Set -verb|relation?")
def in_which_is(scene: Scene, link: m.Relation, asked: m.Things, things: m.Things) -> Sets:
    found = inverse(link, things)
    return conditions.narrowed(scene, asked, found) if found else []


def _ranked(scene: Scene, things: m.Things, rank: m.Rank) -> Option[m.Things] | None:
    """A ranking that names its measure takes the place of a vague one."""
    old = things.rank
    if things.layer is None or things.name or (old and not (old.is_vague and rank.measure and not rank.is_vague)):
        return None
    merged = replace(rank, count=rank.count or old.count, skip=old.skip) if old else rank
    if (
        merged.measure
        and not merged.is_vague
        and merged.measure != m.Distance()
        and not measures.rank_keys(scene, merged.measure, things)
    ):
        return None
    return Option(replace(things, rank=merged, each=(), size=None if things.is_referent else things.size))


@rule("Set <- Rank Set")
def largest_city(scene: Scene, rank: m.Rank, things: m.Things) -> Option[m.Things] | None:
    return None if things.is_referent or things.rank else _ranked(scene, things, rank)


@rule("Set <- Rank -ones")
def the_largest_one(scene: Scene, rank: m.Rank) -> Sets:
    return [
        each.giving(found.value)
        for each in scene.referents(several=True)
        if (found := _ranked(scene, each.value, rank))
    ]


@rule("Set <- Rank -among|of Set")
def largest_of(scene: Scene, rank: m.Rank, things: m.Things) -> Option[m.Things] | None:
    return (
        None
        if things.rank or not (rank.is_vague or isinstance(rank.measure, m.Distance | m.Shape))
        else _ranked(scene, things, rank)
    )


@rule("Set <- Set relative? Rank")
def city_with_the_most(scene: Scene, things: m.Things, relative: str | None, rank: m.Rank) -> Option[m.Things] | None:
    found = _ranked(scene, things, rank)
    is_open = _is_open(m.Compare(rank.measure, m.Limit("", ()))) or (
        isinstance(rank.measure, m.Distance) and _is_open(m.Relation("near", rank.measure.to))
    )
    return found and found.giving(
        replace(found.value, is_open=is_open),
        "attach.high" * things.is_open,
        "rule.loose" * (rank.is_vague and not relative),
    )


@rule("Set <- Set By")
def largest_city_by(scene: Scene, things: m.Things, key: m.Measure) -> Option[m.Things] | None:
    if key == m.Distance() and things.rank and things.kind == Kind.LINE:  # a line's own distance is its length
        key = m.Shape("length")
    return (
        _ranked(scene, things, replace(things.rank, measure=key, is_vague=False))
        if things.rank and things.rank.is_vague
        else None
    )


@rule("Set <- Set -to|from Set")
def nearest_school_to(things: m.Things, anchor: m.Things) -> m.Things | None:
    rank = things.rank
    return (
        replace(things, rank=replace(rank, measure=m.Distance(anchor)), is_open=_is_open(m.Relation("near", anchor)))
        if rank and rank.measure == m.Distance()
        else None
    )


@rule("Set <- -to|from Set", "rule.loose")
def to_the_nearest(things: m.Things) -> m.Things | None:
    return things if things.rank and things.rank.measure == m.Distance() else None


@rule("Set <- Number Set", "rule.loose")
def three_churches(count: m.Number, things: m.Things) -> m.Things | None:
    """The number waits for a ranking, or says how many a referent has."""
    if not count.is_whole or not count.amount or count.could_be_a_year or things.name or things.layer is None:
        return None
    if things.is_referent and not things.rank:
        return things if things.size == count.amount else None
    is_taken = things.size or (things.rank.count if things.rank else count.amount == 1)
    return None if is_taken else replace(things, size=int(count.amount), each=())


@rule("Set <- -among Set", "link.joined")
def among(scene: Scene, things: m.Things) -> Sets:
    """What follows narrows the top few, and does not change which they are."""
    if not things.rank or things.is_single or (things.is_open and not things.is_placed):
        return []
    return [each.giving(scene.things_of(each.value)) for each in sets.tables(scene, things, viewed=True)]


@rule("Set <- both? Set or|and|versus|comma Set")
def either(both: str | None, first: m.Things, word: str, second: m.Things) -> Option[m.Things] | None:
    is_list = word not in ("or", "and", "versus")
    if (
        first.layer is None
        or second.layer is None
        or first.others
        or first.each
        or first.rank
        or second.rank
        or first.size
    ):
        return None
    if (
        (is_list and not (second.others or second.each or _alternatives(second)))
        or first.is_open
        or first.is_placed
        or (first.is_described and first.layer is second.layer and word == "and")
        or bool(first.name) != bool(second.name or names.is_several(second))
    ):
        return None
    if (
        first.reach
        or (first.is_referent != second.is_referent)
        or first == second
        or (first.is_bare and second.is_bare and first.layer is second.layer)
    ):
        return None
    each = (
        (first, *(second.each or (replace(second, reach=None),)))
        if word in ("and", "versus") or (is_list and second.each)
        else ()
    )
    if first.layer is second.layer and not second.others and first.scopes == second.scopes:
        tests = [_test_of(things) for things in (first, second)]
        if None in tests:
            return None
        steps = (n.Filter(conditions.either([*filter(None, tests)])),)
        whole = m.Things(first.layer, first.scopes, steps, is_whole=bool(first.name), is_implied=first.is_implied)
    else:
        whole = replace(
            first,
            others=second.parts if not second.reach else (replace(second, reach=None),),
            name="",
            is_whole=bool(first.name),
        )
    is_narrowed = second.is_open or second.is_placed or (second.is_described and not first.is_described)
    return option(
        replace(
            whole,
            each=each,
            reach=second.reach,
            is_open=second.is_open or first.is_described,
            is_compared=word == "versus",
        ),
        "rule.rare" * is_narrowed,
    )


@rule("Set <- -compare Set -with|to|and Set")
def compare_with(first: m.Things, second: m.Things) -> Option[m.Things] | None:
    return either(None, first, "versus", second)


def _alternatives(things: m.Things) -> bool:
    return (
        len(things.steps) == 1
        and isinstance(step := things.steps[0], n.Filter)
        and bool(is_call(step.condition, "in", "or"))
    )


def _test_of(things: m.Things) -> n.Expression | None:
    """Its steps as one condition, if they are only names and conditions."""
    tests = [step.condition if isinstance(step, n.Filter) else names.test_of(step, things) for step in things.steps]
    return joined("and", filter(None, tests)) if tests and all(tests) else None


@rule("Set <- Set Noun", "link.joined")
def ash_and_birch_counties(things: m.Things, kind: m.Things) -> m.Things | None:
    """The noun says again what some named features, or some values, are."""
    is_listed_ = names.is_several(things) or (
        things.is_implied
        and not things.others
        and any(isinstance(step, n.Filter) and equated(step.condition) for step in things.steps)
    )
    return (
        replace(things, is_implied=False)
        if kind.is_bare and kind.layer is things.layer and is_listed_ and not things.is_open
        else None
    )


@rule("Set <- Noun -of? Set")
def the_boroughs_of(kind: m.Things, things: m.Things) -> m.Things | None:
    return ash_and_birch_counties(things, kind) if names.is_several(things) else None
