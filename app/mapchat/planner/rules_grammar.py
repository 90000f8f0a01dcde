"""The rules that build relations, comparisons and groupings, once the courtesies are gone."""

from dataclasses import replace

from mapchat.planner.fields import is_years
from mapchat.planner.items import DATA_TAGS, NOUN_TAGS, Comparison, Item, Relation, is_year, means_more, merged
from mapchat.planner.patterns import Match, Rules
from mapchat.planner.vocabulary import PARTIAL

rules = Rules()
Rewritten = list[Item] | None
_TEMPORAL_WORDS = {
    "after",
    "before",
    "since",
    "prior",
    "later",
    "earlier",
    "newer",
    "older",
    "onwards",
    "onward",
    "during",
}
_EMPTY = {"article", "filler", "all_of", "partly", "word_word"}


def without_courtesies(items: list[Item]) -> list[Item]:
    """Drop the words that mean nothing here, handing their pauses and articles to the next item."""
    kept: list[Item] = []
    pause, article, after_verb = "", "", False
    for at, item in enumerate(items):
        opens = not kept or "stop" in (pause, item.pause)
        if item.words == ("that",) and kept and "by" in kept[-1]:  # "with a tourism tag, by that tag"
            item = next((item.retagged(**other.tags) for other in reversed(kept) if "field" in other), item)
        if "next" in item and opens and items[at + 1 : at + 2] and items[at + 1].pause:
            item = item.retagged(filler=True)
        if opens and item.any_of("breakdown", "sort", "command", "count") and not item.any_of("layer", "name"):
            item = item.retagged(**{tag: meaning for tag, meaning in item.tags.items() if tag not in DATA_TAGS})
        if "moved" in item and "view" not in item:
            item = item.retagged(now=True)
        if (opens and item.words == ("k",)) or (item.words == ("like",) and (opens or item.pause)):
            item = item.retagged(filler=True)
        verb = "soft" in item and not opens and item.words[0] not in ("other", "another", "current", "whole", "entire")
        if "soft" in item and "quoted" not in item:
            item = _soft(item, opens=opens and not (at + 1 < len(items) and "of" in items[at + 1] and "field" in item))
        if "there" in item and not (kept and (kept[-1].any_of("from", "to", "of", "near") or item.words[0] == "in")):
            item = item.retagged(
                **(
                    {"loose_there": True}
                    if kept and at == len(items) - 1 and "is" not in kept[-1]
                    else {"filler": True}
                )
            )
        pause = "stop" if "stop" in (pause, item.pause) else item.pause or pause
        if (item.tags and item.tags.keys() - {"there"} <= _EMPTY and not ("there" in item and kept)) or (
            "filler" in item and item.words in (("m",), ("may",), ("re",))
        ):
            article = item.words[0] if "article" in item else article
            after_verb |= verb or item.words in (("do",), ("does",), ("did",))
            continue
        kept.append(replace(item, pause=pause, article=article or item.article, after_verb=after_verb))
        pause, article, after_verb = "", "", False
    return kept


def _soft(item: Item, *, opens: bool) -> Item:
    """A verb that opens a sentence, or a word that the data only faintly echoes, is only that."""
    tags = {tag: meaning for tag, meaning in item.tags.items() if tag not in DATA_TAGS}
    for tag in DATA_TAGS:
        links = [link for link in item.links(tag) if link.score > (0.75 if tag != "value" else 0.9)]
        if links and (not opens or tag == "layer"):
            tags[tag] = links
    return item.retagged(**tags) if tags.keys() - {"soft"} else item.retagged(filler=True)


def is_noun(item: Item | None) -> bool:
    return item is not None and item.any_of(*NOUN_TAGS)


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
    about = match["about"]
    timed = any(
        link.layer.columns[link.field].dates is not None or is_years(link.layer.columns[link.field])
        for link in about.links("field")
    )
    return (
        [replace(about, pause=match["ordinal"].pause)]
        if match["ordinal"].words == ("last",) and timed and "layer" not in about
        else None
    )


@rules.on("have")
def where(match: Match, _: None) -> Rewritten:
    item = match["have"]
    if "wh" not in item:
        return None
    return [
        item.retagged(
            **({"have": "with"} if match.before and not item.pause and not match.follows("and") else {"wh": True})
        )
    ]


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
    if link is match.items[1] and is_noun(match.after):
        return None
    if str(link.tags.get("relation", "")).endswith("_of") or link.tags.get("relation") == "borders":
        return None
    if match.follows("nearest", "amount", "how_far") and "in" not in link and "on" not in link:
        return None
    return [replace(match["scope"], pause=match.items[0].pause)]


@rules.on("of field")
def out_of_service(match: Match, _: None) -> Rewritten:
    field = match["field"]
    opposite = any(
        link.field.lower().startswith("in") and link.layer.columns[link.field].yes_no for link in field.links("field")
    )
    return [match["of"].retagged(**{"not": True}), field] if opposite and match["of"].words == ("out", "of") else None


@rules.on("more noun=layer|value|field than any=layer|value|thing?")
def more_than_any_other(match: Match, _: None) -> Rewritten:
    if match.precedes("name", "pronoun", "selected", "stat", "number"):
        return None
    return [match["more"].retagged(most="desc" if match["more"]["more"] == "gt" else "asc"), match["noun"]]


@rules.on("count field", "field count")
def number_of_beds(match: Match, _: None) -> Rewritten:
    """After "mean" or "highest", "number of beds" is just the field."""
    field = match["field"]
    numeric = any(link.layer.columns[link.field].numbers is not None for link in field.links("field"))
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
    op = lead.tags.get("cmp") or lead.tags.get("farther") or ("gt" if "outside" in lead else "le") if lead else None
    op = match["or_more"]["or_more"] if match.get("or_more") else op
    surely = match.get("radius") or (
        lead and (lead.any_of("farther", "outside") or lead.words[0] in ("within", "inside", "beyond"))
    )
    spatial = link and ("of" not in link or surely or (lead and "in" in lead)) and not match.follows("field", "measure")
    if not (surely or spatial) or (op is None and not match.get("radius") and "from" not in (link or amount)):
        return None
    relation = Relation("near", amount["metres"], negate=op in ("gt", "ge"))
    return match.becomes(rel=relation, unit_asked=amount["unit_of"])


@rules.on("away")
def away(match: Match, _: None) -> Rewritten:
    return []


@rules.on("near")
def near_without_a_distance(match: Match, _: None) -> Rewritten:
    return [match["near"].retagged(rel=Relation("near"))]


@rules.on("wholly is? in", "in")
def inside(match: Match, _: None) -> Rewritten:
    return match.becomes(rel=Relation("wholly_inside")) if match.get("wholly") else None


@rules.on("wholly? outside")
def outside(match: Match, _: None) -> Rewritten:
    return match.becomes(rel=Relation("inside", negate=True))


@rules.on("relation")
def relation(match: Match, _: None) -> Rewritten:
    item = match["relation"]
    if "to" in item and match.follows("number", "date"):
        return None
    return [item.retagged(rel=Relation(item["relation"]))]


@rules.on("number plain_unit")
def plain_unit(match: Match, _: None) -> Rewritten:
    unit = match["plain_unit"]
    tags = {"number": match["number"]["number"], "rivals": unit["plain_unit"]}
    return match.becomes(**tags, said_unit=unit)


def _comparison(op: str, operand: Item, upper: Item | None = None, *, said: Item | None = None) -> Comparison:
    def value(item: Item) -> object:
        return next(item[tag] for tag in ("amount", "number", "date") if tag in item)

    measured = upper if upper and "said_unit" in upper else operand
    unit = measured.tags.get("said_unit")
    return Comparison(
        op,
        value(operand),
        value(upper) if upper else None,
        about=unit if unit and "field" in unit and "unit" not in unit else None,
        unit=measured.tags.get("unit_of"),
        rivals=measured.tags.get("rivals", frozenset()),
        temporal="date" in operand or bool(said and _TEMPORAL_WORDS.intersection(said.words)),
    )


_OPERAND = "number|amount|date"


@rules.on(f"between low={_OPERAND} and|to high={_OPERAND}", f"from|in? low={_OPERAND} to high={_OPERAND}")
def between(match: Match, _: None) -> Rewritten:
    return match.becomes(test=_comparison("between", match["low"], match["high"]))


@rules.on(f"cmp|comparative operand={_OPERAND}")
def compared(match: Match, _: None) -> Rewritten:
    said = match["cmp"]
    op = said.tags.get("cmp") or ("gt" if said["comparative"].more else "lt")
    test = _comparison(op, match["operand"], said=said)
    return match.becomes(test=replace(test, about=said) if "comparative" in said else test)


@rules.on(f"in|from? operand={_OPERAND} about=field? or_more")
def or_more(match: Match, _: None) -> Rewritten:
    said = match["or_more"]
    if "and" in said and is_noun(match.after) and not match.precedes("field"):
        return None
    test = _comparison(said["or_more"], match["operand"], said=said)
    return match.becomes(test=replace(test, about=match.get("about") or test.about))


@rules.on("lead=in|on|from|during|for|of operand=number|date", "operand=date")
def in_a_year(match: Match, _: None) -> Rewritten:
    operand = match["operand"]
    if "date" not in operand and not (
        is_year(operand) and not match.precedes("field") and not (match.follows("field") and "of" in match["lead"])
    ):
        return None
    return match.becomes(test=replace(_comparison("eq", operand), temporal=True))


@rules.on("in|during|from test")
def in_a_decade(match: Match, _: None) -> Rewritten:
    return [match["test"]] if match["test"]["test"].temporal else None


@rules.on("cmp|comparative of? other=name|pronoun|selected|stat")
def compared_with_a_feature(match: Match, _: None) -> Rewritten:
    """ "larger than Central Park", "above average" """
    said, other = match["cmp"], match["other"]
    if ("stat" in other and other["stat"] == "sum") or not (said.words[-1] == "than" or "stat" in other):
        return None
    op = said.tags.get("cmp") or ("gt" if said["comparative"].more else "lt")
    return match.becomes(test=Comparison(op, about=said if "comparative" in said else None, other=other))


@rules.on("more about=field than other=name|pronoun|selected|stat")
def more_than_a_feature(match: Match, _: None) -> Rewritten:
    return match.becomes(test=Comparison(match["more"]["more"], about=match["about"], other=match["other"]))


def _is_figure(item: Item, test: Comparison) -> bool:
    """Whether the item could name what a number or a date is compared with."""
    columns = [link.layer.columns[link.field] for link in item.links("field")]
    if "measure" in item or "concept" in item:
        return "superlative" not in item and "how" not in item
    return any(
        c.numbers is not None or c.dates is not None or c.empty or (test.op == "eq" and not test.temporal)
        for c in columns
    )


@rules.on("about=field|measure of? is|have|of|for? not? test")
def field_then_test(match: Match, _: None) -> Rewritten:
    test, about = match["test"]["test"], match["about"]
    named_after = match.after is not None and "field" in match.after and not match.after.pause and not test.temporal
    verb = match.get("is")
    if (
        match["test"].pause
        or "text_test" in match["test"]
        or not _is_figure(about, test)
        or match.follows("by", "stat", "most", "best")
    ):
        return None
    if (
        ("layer" in about and not match.follows("have"))
        or (verb and "have" in verb)
        or (
            named_after
            and test.about is None
            and match.after
            and "layer" not in match.after
            and "soft" not in match.after
            and "soft" in about
        )
    ):
        return None
    if test.about is not None and "comparative" not in test.about and "plain_unit" not in test.about:
        return None
    return match.becomes(test=replace(test, about=about, negate=bool(match.get("not"))), led=about)


@rules.on("test of|in? about=field|measure|measure_verb|adjective")
def test_then_field(match: Match, _: None) -> Rewritten:
    test, about = match["test"]["test"], match["about"]
    if about.pause or "text_test" in match["test"] or (test.temporal and test.about is None and test.op == "eq"):
        return None
    if "measure_verb" in about and "field" not in about:
        return [match["test"]]
    if test.about is not None and "plain_unit" not in test.about and "comparative" not in test.about:
        shared = {(link.layer, link.field) for link in about.links("field")} & {
            (link.layer, link.field) for link in test.about.links("field")
        }
        return [match["test"]] if shared or (about.any_of("adjective", "measure") and test.unit) else None
    if not _is_figure(about, test) or (match.get("of") and "layer" in about):
        return None
    # "more than 3 hospitals" may count another layer's features; the noun is kept for that.
    return match.becomes(test=replace(test, about=about), counted=about)


@rules.on("about=field is|of|for? not? operand=number|amount", "operand=number|amount about=field")
def field_equals(match: Match, _: None) -> Rewritten:
    about, operand = match["about"], match["operand"]
    ranks = ("superlative", "nearest", "most", "best", "compass", "top", "ordinal", "selected", "pronoun")
    if (
        "layer" in about
        or match.items[-1].pause
        or about.any_of(*ranks)
        or match.precedes(*ranks[:5])
        or match.follows("top", "ordinal")
    ):
        return None
    if operand is match.items[0] and (("ones" in operand and not match.follows("have")) or match.follows(*ranks, "wh")):
        return None
    test = replace(_comparison("eq", operand), about=about, negate=bool(match.get("not")))
    return match.becomes(test=test)


@rules.on("test or|and other=test|number")
def same_field_again(match: Match, _: None) -> Rewritten:
    """ "in 2008 or 2009", "over 10 and under 20 beds" """
    first, other = match["test"]["test"], match["other"]
    if "number" in other:
        if first.op != "eq" or match.precedes("field", "layer"):
            return None
        return [
            match["test"],
            match["or"].retagged(**{"or": True}),
            other.retagged(test=replace(first, value=other["number"])),
        ]
    second = other["test"]
    if first.temporal != second.temporal or bool(first.unit) != bool(second.unit) or "text_test" in match["test"]:
        return None
    tests = [replace(test, about=test.about or first.about or second.about) for test in (first, second)]
    joint = (
        match["or"].retagged(**{"or": True})
        if first.op == second.op == "eq" and tests[0].about is tests[1].about
        else match["or"]
    )
    return [match["test"].retagged(test=tests[0]), joint, other.retagged(test=tests[1])]


@rules.on("number")
def bare_figure(match: Match, _: None) -> Rewritten:
    """ "12-inch mains", "2008 homicides" """
    item = match["number"]
    if "said_unit" in item and "field" in item["said_unit"]:
        return [item.retagged(test=_comparison("eq", item))]
    beside_noun = match.precedes("layer", "value") or match.follows("layer", "only", "ones") or match.precedes("only")
    if is_year(item) and beside_noun and not match.follows("top"):
        return [item.retagged(test=replace(_comparison("eq", item), temporal=True))]
    return None


@rules.on("about=field is? not? blank", "blank for|of? about=field")
def blank_field(match: Match, _: None) -> Rewritten:
    about, blank = match["about"], match["blank"]
    if (
        "layer" in about
        or match.items[-1].pause
        or any(link.score > PARTIAL for link in blank.links("value") + blank.links("field"))
    ):
        return None
    return match.becomes(test=Comparison("missing", about=about, negate=bool(match.get("not"))))


@rules.on("unnamed")
def unnamed(match: Match, _: None) -> Rewritten:
    return match.becomes(test=Comparison("missing"))


@rules.on("in|to|for unit")
def in_kilometres(match: Match, _: None) -> Rewritten:
    return match.becomes(unit_asked=match["unit"]["unit"], unit_only=True)


@rules.on("kind of field")
def kinds_of_cuisine(match: Match, _: None) -> Rewritten:
    field = match["field"]
    if field.any_of("layer", "value") or not any(
        link.layer.columns[link.field].is_category for link in field.links("field")
    ):
        return None
    return [field] if match.follows("by", "common") else [match["kind"].retagged(distinct=True), field]


@rules.on("field extra=kind|field")
def owner_category(match: Match, _: None) -> Rewritten:
    """A word such as "category" or "number" after a field adds nothing to it."""
    field, extra = match["field"], match["extra"]
    same = {(link.layer, link.field) for link in field.links("field")} & {
        (link.layer, link.field) for link in extra.links("field")
    }
    if (
        extra.pause
        or field.any_of("layer", "value", "concept", "soft")
        or not ("kind" in extra or same)
        or "concept" in extra
    ):
        return None
    links = [link for link in field.links("field") if not same or (link.layer, link.field) in same]
    return [merged([field, extra], **field.tags | {"field": links})]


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
