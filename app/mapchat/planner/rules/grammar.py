"""The rules for pronouns, the view and spatial relations, once the courtesies are gone."""

from dataclasses import replace

from mapchat.planner.items import NOUN_TAGS, Item, Relation
from mapchat.planner.linking.schema_words import holds_times
from mapchat.planner.rules.patterns import Match, Rewritten, Rules

rules = Rules()


@rules.on("pronoun")
def that(match: Match, _: None) -> Rewritten:
    """After a noun, "that" only starts a clause."""
    item = match["pronoun"]
    if (
        "relative" in item
        and match.follows(*NOUN_TAGS, "ones", "view", "all", "field", "test", "and", "amount", "number")
        and match.after
        and not item.pause
    ):
        return [item.retagged(relative=True)]
    return None


@rules.on("have noun=layer|field")
def in_which(match: Match, _: None) -> Rewritten:
    have, noun = match["have"], match["noun"]
    asks = have.words == ("in", "which") and (match.before is None or match.after is None or match.after.pause)
    return [have.retagged(**{"in": True}), have.retagged(wh=True), noun] if asks else None


@rules.on("ordinal about=field")
def last_inspected(match: Match, _: None) -> Rewritten:
    about, ordinal = match["about"], match["ordinal"]
    timed = any(holds_times(link.column) for link in about.links("field"))
    return (
        [replace(about, pause=ordinal.pause)] if ordinal.words == ("last",) and timed and "layer" not in about else None
    )


@rules.on("have")
def where(match: Match, _: None) -> Rewritten:
    """After a noun, "where" starts a condition; elsewhere it asks."""
    item = match["have"]
    if "wh" not in item:
        return None
    continues = match.before and not item.pause and not match.follows("and")
    return [item.retagged(have="with") if continues else item.retagged(wh=True)]


@rules.on("ordinal|pronoun|wh|superlative|nearest|compass|selected|value|best|by ones")
def the_second_one(match: Match, _: None) -> Rewritten:
    return [match["ordinal"], match["ones"].retagged(ones=True)]


@rules.on("count number")
def number_two(match: Match, _: None) -> Rewritten:
    """ "#2" of the list just shown."""
    is_position = match["count"].words in (("#",), ("number",)) and 1 <= match["number"]["number"] <= 1000
    return match.becomes(ordinal=int(match["number"]["number"])) if is_position else None


@rules.on("there")
def there(match: Match, _: None) -> Rewritten:
    item = match["there"]
    return [item.retagged(**({"same_area": True} if item.words[0] == "in" else {"pronoun": "one"}))]


@rules.on("link=in|of|from|for|on|relation|to scope=view|all|same_area", "scope=view link=relation")
def in_the_view(match: Match, _: None) -> Rewritten:
    link = match["link"]
    if link is match.items[1] and match.precedes(*NOUN_TAGS):
        return None
    if str(link.tags.get("relation", "")).endswith("_of") or link.tags.get("relation") == "borders":
        return None
    if match.follows("nearest", "amount", "how_far") and "in" not in link and "on" not in link:
        return None
    return [replace(match["scope"], pause=match.items[0].pause)]


@rules.on("of field")
def out_of_service(match: Match, _: None) -> Rewritten:
    field = match["field"]
    opposite = any(link.field.lower().startswith("in") and link.column.yes_no for link in field.links("field"))
    return [match["of"].retagged(**{"not": True}), field] if opposite and match["of"].words == ("out", "of") else None


@rules.on("more noun=layer|value|field than rival=layer|value|field|measure|thing?")
def more_than_any_other(match: Match, _: None) -> Rewritten:
    """A superlative, provided that the rival turns out to be the subject again."""
    rival = match.get("rival")
    if match.precedes("name", "pronoun", "selected", "stat", "number") or (rival and rival.any_of("name", "stat")):
        return None
    return [match["more"].retagged(most="desc" if match["more"]["more"] == "gt" else "asc", rival=rival), match["noun"]]


@rules.on("count field", "field count")
def number_of_beds(match: Match, _: None) -> Rewritten:
    """After "mean" or "highest", "number of beds" is just the field."""
    field = match["field"]
    numeric = any(link.column.numbers is not None for link in field.links("field"))
    trailing = field is match.items[0] and match["count"].words[0] in ("count", "counts") and not match["count"].pause
    if numeric and "layer" not in field and (trailing or match.follows("stat", "best", "superlative", "by", "have")):
        return [replace(field, pause=match.items[0].pause)]
    return None


@rules.on(
    "lead=in|cmp|farther|between low=metres|number to|and metres radius|near? link=of|from|to?",
)
def distance_band(match: Match, _: None) -> Rewritten:
    if not match.get("link") or "between" not in match["lead"]:
        return None
    high, low = match["metres"], match["low"]
    inner = low.tags.get("metres") or low["number"] * high["metres"] / (high["amount"] or 1)
    return match.becomes(rel=Relation("near", high["metres"]), beyond=inner, unit_asked=high["unit_of"])


@rules.on(
    "in? radius of? metres link=of|from|to|near?",
    "lead=in|outside|cmp|farther? cmp? metres or_more? radius|away? link=of|from|to|near?",
)
def distance_relation(match: Match, _: None) -> Rewritten:
    """ "within 2 km of", "more than a mile from", "less than 500 m away" """
    lead, link, amount = match.get("cmp") or match.get("lead"), match.get("link"), match["metres"]
    op = match["or_more"]["or_more"] if match.get("or_more") else _op_of(lead)
    surely = match.get("radius") or (
        lead and (lead.any_of("farther", "outside") or lead.words[0] in ("within", "inside", "beyond"))
    )
    spatial = link and ("of" not in link or (lead and "in" in lead)) and not match.follows("field", "measure")
    if not (surely or spatial) or (op is None and not match.get("radius") and "from" not in (link or amount)):
        return None
    relation = Relation("near", amount["metres"], negate=op in ("gt", "ge"))
    return match.becomes(rel=relation, unit_asked=amount["unit_of"])


def _op_of(lead: Item | None) -> str | None:
    if lead is None:
        return None
    return lead.tags.get("cmp") or lead.tags.get("farther") or ("gt" if "outside" in lead else "le")


@rules.on("away")
def away(match: Match, _: None) -> Rewritten:
    return []


@rules.on("near")
def near_without_a_distance(match: Match, _: None) -> Rewritten:
    return [match["near"].retagged(rel=Relation("near"))]


@rules.on("wholly is? in")
def inside(match: Match, _: None) -> Rewritten:
    return match.becomes(rel=Relation("wholly_inside"))


@rules.on("wholly? outside")
def outside(match: Match, _: None) -> Rewritten:
    return match.becomes(rel=Relation("inside", negate=True))


@rules.on("relation")
def relation(match: Match, _: None) -> Rewritten:
    item = match["relation"]
    if "to" in item and match.follows("number", "date"):
        return None
    return [item.retagged(rel=Relation(item["relation"]))]
