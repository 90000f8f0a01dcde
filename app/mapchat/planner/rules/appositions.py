"""Rules that join a name to the words that only say what it is."""

import numpy as np

from mapchat.geo.shapes import Kind
from mapchat.planner.items import GLUE, Item, Link, layers_in, merged, places_in
from mapchat.planner.lexicon import lexicon
from mapchat.planner.linking.linker import Linker
from mapchat.planner.linking.vocabulary import PARTIAL
from mapchat.planner.rules.patterns import Match, Rewritten, Rules
from mapchat.planner.words import singulars

rules = Rules()


@rules.on("name noun=layer|value|thing", "noun=layer|value|thing of? article? name")
def apposition(match: Match, _: Linker) -> Rewritten:
    """ "the X historic district", "the city of X" """
    name, noun = match["name"], match["noun"]
    kept = [link for link in name.links("name") if noun.links("layer", link.layer) or _has_value(link, noun)]
    if not kept or _stand_apart(match):
        return None
    several = noun.plural and "called" not in name and not (name is match.items[0] and match.follows("and", "or"))
    if several and (noun is match.items[0] or "value" in name or not all(link.sure for link in kept)):
        return None
    carried = ("called", "value") if kept[0].layer.shapes.kind == Kind.POLYGON else ("called",)
    return match.becomes(name=kept, **{tag: name[tag] for tag in carried if tag in name})


def _stand_apart(match: Match) -> bool:
    """Whether the noun is asked about in its own right, as in "which city X ..." or "X school count"."""
    name, noun = match["name"], match["noun"]
    asked = noun is match.items[0] and match.follows("wh", "count", "nearest", "by", "superlative")
    if match.items[-1].pause or "explicit" in noun or (asked and "called" not in name):
        return True
    return bool("measure" in noun if match.get("of") else match.get("article")) or bool(
        match.precedes("count") and places_in(name)
    )


def _has_value(name: Link, noun: Item) -> bool:
    for link in noun.links("value", name.layer):
        cells = link.column.cells(np.array(name.rows[:50]))
        if link.score > PARTIAL and set(map(str, cells)) & set(link.values):
            return True
    return False


@rules.on("a=name b=name? c=name? and|or article? last=name")
def shared_noun(match: Match, linker: Linker) -> Rewritten:
    """In "X and Y counties" X is a county too, if there is one of that name."""
    last = match["last"]
    named = [v.layer for v in linker.vocabularies.values() if len(last.words) > 1 and v.as_layer(last.words[-1:])]
    layers = layers_in(last.links("name")).intersection(named)

    def narrowed(item: Item) -> Item:
        links = [link for link in item.links("name") if link.layer in layers]
        return item.retagged(name=links) if links and item is not last else item

    return [narrowed(item) for item in match.items] if layers else None


@rules.on("lead=of|to|from|near article? name first=value|layer second=value|layer? third=value|layer?")
def longer_name(match: Match, _: Linker) -> Rewritten:
    """In "1 km from X Park High School" the words after a known name make it a name that the data lacks."""
    name = match["name"]
    words = match.items[match.items.index(name) + 1 :]
    if match.precedes("value", "layer", "count", "field") or words[-1].plural or words[-1].any_of("field", "soft"):
        return None
    if any(word.pause or word.any_of(*GLUE, "name", "relation", "near", "count") for word in words):
        return None
    if places_in(name) and not all(word.text[0].isupper() for word in words):
        return None
    return [match["lead"], merged([name, *words])]


@rules.on("name|value place_word", "name|value noun=layer|field|soft limits=soft")
def place_and_its_area(match: Match, _: Linker) -> Rewritten:
    """ "the X area", "the X city limits" """
    name = match["name"]
    if limits := match.get("limits"):
        return [name] if limits.words == ("limits",) else None
    is_place = any(link.layer.shapes.kind == Kind.POLYGON for link in name.links("name")) or name.text[0].isupper()
    measured = (
        not match.follows("in", "article", "of", "outside", "for", "from", "near", "instead")
        or singulars(name.words) in lexicon().things
    )
    return [name] if is_place and not measured and not match["place_word"].pause else None


@rules.on("value limits=soft")
def limits_of_no_place(match: Match, _: Linker) -> Rewritten:
    """ "the city limits" asks for a boundary, which a word of some value cannot stand in for."""
    value, limits = match["value"], match["limits"]
    if limits.words[0] not in ("limits", "boundary", "boundaries") or value.any_of("layer", "name"):
        return None
    if any(link.score > PARTIAL for link in value.links("value")):
        return None
    return [Item(f"{value.text} {limits.text}", value.start, limits.end, value.words + limits.words)]


@rules.on("all_of article? name")
def all_of_a_place(match: Match, _: Linker) -> Rewritten:
    return [match["name"], match["all_of"].retagged(all=True)]
