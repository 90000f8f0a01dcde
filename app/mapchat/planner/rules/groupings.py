"""The last rules: units, kinds, orderings and what to group by."""

from mapchat.planner.items import means_more, merged, shared_fields
from mapchat.planner.lexicon import lexicon
from mapchat.planner.linking.schema_words import is_years
from mapchat.planner.plans import not_understood
from mapchat.planner.rules.patterns import Match, Rewritten, Rules
from mapchat.planner.words import singulars

rules = Rules()


@rules.on("in|to|for unit")
def in_kilometres(match: Match, _: None) -> Rewritten:
    return match.becomes(unit_asked=match["unit"]["unit"], unit_only=True)


@rules.on("kind of field")
def kinds_of_a_category(match: Match, _: None) -> Rewritten:
    field = match["field"]
    if field.any_of("layer", "value") or not any(link.column.is_category for link in field.links("field")):
        return None
    return [field] if match.follows("by", "common") else [match["kind"].retagged(distinct=True), field]


@rules.on("field extra=kind|field")
def owner_category(match: Match, _: None) -> Rewritten:
    """A word such as "category" or "number" after a field adds nothing to it."""
    field, extra = match["field"], match["extra"]
    same = shared_fields(field, extra)
    if extra.pause or "concept" in extra or field.any_of("layer", "value", "concept", "soft"):
        return None
    return match.becomes(**field.tags | {"field": same or field.links("field")}) if same or "kind" in extra else None


@rules.on("by noun=value|name|test")
def served_by(match: Match, _: None) -> Rewritten:
    by, noun = match["by"], match["noun"]
    passive = by.words == ("by",) and (by.after_verb or match.follows("field") or not noun.any_of("field", "layer"))
    return (
        [by.retagged(on=True), noun] if passive and not (noun.any_of("field", "layer") and not by.after_verb) else None
    )


@rules.on("rank=nearest|superlative|best|most ones? ordinal")
def nearest_first(match: Match, _: None) -> Rewritten:
    rank = match["rank"]
    if match["ordinal"].words != ("first",) or (match.after and not match.after.pause):
        return None
    return match.becomes(
        direction="near" if rank.tags.get("nearest") == "asc" else "desc" if means_more(rank) else "asc"
    )


@rules.on("test by key=field")
def rate(match: Match, _: None) -> Rewritten:
    """ "over 20 pupils per teacher" divides, where "over 100 beds per county" groups."""
    by, key = match["by"], match["key"]
    columns = [link.column for link in key.links("field")]
    are_amounts = all(c.numbers is not None and not c.is_identifier and not is_years(c) for c in columns)
    is_place = "layer" in key or singulars(key.words)[:1] in lexicon().lists["place_fields"]
    if by.words == ("per",) and not by.pause and are_amounts and not is_place:
        raise not_understood(f"I cannot work out a rate (“{by.text} {key.text}”). Ask about each field by itself.")
    return None


@rules.on("by stat key=field|measure|unit")
def by_total(match: Match, _: None) -> Rewritten:
    return [match["by"], match["key"], match["stat"].retagged(stat=match["stat"]["stat"])]


@rules.on("by owner=layer|value key=field|kind", "by pronoun? key=field|layer|measure|how_far|unit|kind|period|count")
def grouping(match: Match, _: None) -> Rewritten:
    """ "by type", "per county", "for each hospital owner" """
    key, owner = match["key"], match.get("owner")
    if owner and (
        key.pause
        or "soft" in key
        or not any(
            key.links("field", link.layer) or "kind" in key for tag in ("layer", "value") for link in owner.links(tag)
        )
    ):
        return None
    group = merged([match["by"], key], group=key, each=match["by"].words[-1] in ("each", "every"))
    return [*filter(None, [owner]), group]
