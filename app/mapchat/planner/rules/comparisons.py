"""Rules that build comparisons."""

from dataclasses import replace

from mapchat.planner.items import NOUN_TAGS, RANK_TAGS, Comparison, Item, is_year, shared_fields
from mapchat.planner.linking.vocabulary import PARTIAL
from mapchat.planner.rules.patterns import Match, Rewritten, Rules
from mapchat.planner.words import words_of

rules = Rules()


_TEMPORAL_WORDS = frozenset(words_of("after before since prior later earlier newer older onwards onward during"))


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


def _op_of(said: Item) -> str:
    return str(said.tags.get("cmp") or ("gt" if said["comparative"].more else "lt"))


_OPERAND = "number|amount|date"
_PICKS = (*RANK_TAGS, "top", "ordinal", "selected", "pronoun")


@rules.on(f"between low={_OPERAND} and|to high={_OPERAND}", f"from|in? low={_OPERAND} to high={_OPERAND}")
def between(match: Match, _: None) -> Rewritten:
    return match.becomes(test=_comparison("between", match["low"], match["high"]))


@rules.on(f"cmp|comparative operand={_OPERAND}")
def compared(match: Match, _: None) -> Rewritten:
    said = match["cmp"]
    op = _op_of(said)
    test = _comparison(op, match["operand"], said=said)
    return match.becomes(test=replace(test, about=said) if "comparative" in said else test)


@rules.on(f"in|from? operand={_OPERAND} about=field? or_more")
def or_more(match: Match, _: None) -> Rewritten:
    said = match["or_more"]
    if "and" in said and match.precedes(*NOUN_TAGS) and not match.precedes("field"):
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
    """ "larger than X", "above average" """
    said, other = match["cmp"], match["other"]
    if ("stat" in other and other["stat"] == "sum") or not (said.words[-1] == "than" or "stat" in other):
        return None
    op = _op_of(said)
    return match.becomes(test=Comparison(op, about=said if "comparative" in said else None, other=other))


@rules.on("more about=field than other=name|pronoun|selected|stat")
def more_than_a_feature(match: Match, _: None) -> Rewritten:
    return match.becomes(test=Comparison(match["more"]["more"], about=match["about"], other=match["other"]))


def _is_figure(item: Item, test: Comparison) -> bool:
    """Whether the item could name what a number or a date is compared with."""
    columns = [link.column for link in item.links("field")]
    if "measure" in item or "concept" in item:
        return "superlative" not in item and "how" not in item
    return any(c.holds_figures or c.empty or (test.op == "eq" and not test.temporal) for c in columns)


@rules.on("about=field|measure of? is|have|of|for? not? test")
def field_then_test(match: Match, _: None) -> Rewritten:
    test, about, verb = match["test"]["test"], match["about"], match.get("is")
    if match["test"].pause or "text_test" in match["test"] or _has_its_field(test) or not _is_figure(about, test):
        return None
    if match.follows("by", "stat", "most", "best") or (verb and "have" in verb):
        return None
    if ("layer" in about and not match.follows("have")) or ("soft" in about and _field_comes_after(match, test)):
        return None
    return match.becomes(test=replace(test, about=about, negate=bool(match.get("not"))), led=about)


def _has_its_field(test: Comparison) -> bool:
    return test.about is not None and not test.about.any_of("comparative", "plain_unit")


def _field_comes_after(match: Match, test: Comparison) -> bool:
    """In "serving over 500 students" the verb is not what is compared."""
    after = match.after
    if after is None or after.pause or test.temporal or test.about is not None:
        return False
    return "field" in after and not after.any_of("layer", "soft")


@rules.on("test of|in? about=field|measure|measure_verb|adjective")
def test_then_field(match: Match, _: None) -> Rewritten:
    test, about = match["test"]["test"], match["about"]
    if about.pause or "text_test" in match["test"] or (test.temporal and test.about is None and test.op == "eq"):
        return None
    if "measure_verb" in about and "field" not in about:
        return [match["test"]]
    if _has_its_field(test):
        shared = shared_fields(about, test.about)
        return [match["test"]] if shared or (about.any_of("adjective", "measure") and test.unit) else None
    if not _is_figure(about, test) or (match.get("of") and "layer" in about):
        return None
    # "more than 3 hospitals" may count another layer's features; the noun is kept for that.
    return match.becomes(test=replace(test, about=about), counted=about)


@rules.on("about=field is|of|for? not? operand=number|amount", "operand=number|amount about=field")
def field_equals(match: Match, _: None) -> Rewritten:
    about, operand = match["about"], match["operand"]
    if (
        "layer" in about
        or match.items[-1].pause
        or about.any_of(*_PICKS)
        or match.precedes(*RANK_TAGS)
        or match.follows("top", "ordinal")
    ):
        return None
    if operand is match.items[0] and (
        ("ones" in operand and not match.follows("have")) or match.follows(*_PICKS, "wh")
    ):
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
