"""Rules for adjectives, numbers, dates and amounts. These still see every word."""

import re

from mapchat.plan.units import UNITS
from mapchat.planner.items import Comparison, merged
from mapchat.planner.linking.linker import Linker
from mapchat.planner.plans import unclear
from mapchat.planner.rules.patterns import Match, Rewritten, Rules

rules = Rules()


@rules.on("a=superlative|comparative|how|adjective")
def adjective_names_a_field(match: Match, linker: Linker) -> Rewritten:
    item = match["a"]
    adjective = next(item[tag] for tag in ("superlative", "comparative", "how", "adjective") if tag in item)
    tags = item.tags | {"concept": adjective.concept}
    if adjective.concept not in ("size", "time") and "field" not in item:
        tags["field"] = linker.fields((adjective.concept,))
    return [item.retagged(**tags)]


@rules.on("word=*")
def unlit(match: Match, linker: Linker) -> Rewritten:
    """An unknown word that is "un" or "in" before a yes-or-no field is that field's no."""
    item = match["word"]
    prefixed = re.fullmatch(r"(?:un|in|non)(\w+)", " ".join(item.words))
    if item.tags or not prefixed:
        return None
    links = [link for link in linker.fields((prefixed[1],)) if link.score > 0.8 and link.column.yes_no]
    return [item.retagged(**{"not": True}), item.retagged(field=links)] if links else None


@rules.on("number|article scale")
def scaled_number(match: Match, _: Linker) -> Rewritten:
    item = match["number"]
    return (
        match.becomes(number=item.tags.get("number", 1) * match["scale"]["scale"])
        if "number" in item or item.words == ("a",)
        else None
    )


@rules.on("filler number")
def exactly(match: Match, _: Linker) -> Rewritten:
    word = match["filler"]
    return (
        [word.retagged(cmp="eq"), match["number"]] if word.words == ("exactly",) and not match.follows("cmp") else None
    )


@rules.on("article unit")
def a_mile(match: Match, _: Linker) -> Rewritten:
    return (
        [match["article"].retagged(number=1.0), match["unit"]] if match["article"].words in (("a",), ("an",)) else None
    )


@rules.on("month day=number|ordinal|* year=number", "day=* of? month year=number", "month of? year=number")
def worded_date(match: Match, _: Linker) -> Rewritten:
    year = match["year"]["number"]
    date = _date_in(match, f"{year:.0f}") if 1000 <= year <= 2999 else None
    return match.becomes(date=date) if date else None


def _date_in(match: Match, year: str) -> str | None:
    """From the match's month and day. None if the day is no day."""
    month, day = f"{year}-{match['month']['month']:02}", match.get("day")
    if day is None:
        return month
    digits = "".join(filter(str.isdigit, day.text))
    return f"{month}-{int(digits):02}" if len(day.text) <= 4 and digits and 1 <= int(digits) <= 31 else None


@rules.on("month day=number|ordinal? and|to date", "day=number|ordinal month and|to date")
def date_without_its_year(match: Match, _: Linker) -> Rewritten:
    """ "March 1 to June 30, 2024" """
    last = match["date"]["date"]
    date = last and _date_in(match, last[:4])
    return [merged([match["month"], match.get("day")], date=date), *match.items[-2:]] if date and date <= last else None


@rules.on("date")
def ambiguous_date(match: Match, _: Linker) -> Rewritten:
    if match["date"]["date"] is None:
        raise unclear(f"In {match['date'].text}, which is the day and which the month? Write it as YYYY-MM-DD.")
    return None


@rules.on("number s=filler")
def decade(match: Match, _: Linker) -> Rewritten:
    start = match["number"]["number"]
    if match["s"].words != ("s",) or start % 10 or not 1000 <= start <= 2990:
        return None
    return match.becomes(test=Comparison("between", start, start + 9, temporal=True))


@rules.on("number or_more? unit")
def quantity(match: Match, _: Linker) -> Rewritten:
    number, unit = match["number"]["number"], match["unit"]
    amount = merged([match["number"], unit], amount=number, unit_of=unit["unit"], said_unit=unit)
    if UNITS[unit["unit"]].base == "m":
        amount.tags["metres"] = number * UNITS[unit["unit"]].size
    return [amount, *filter(None, [match.get("or_more")])]
