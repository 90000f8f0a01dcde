"""Dates, times of day, and periods counted from today."""

from dataclasses import replace
from datetime import date, timedelta

from mapchat.language import meaning as m
from mapchat.language.binding.limits import is_time
from mapchat.language.grammar.rules import rule, simple
from mapchat.language.linking.schema_words import year_in, years_in
from mapchat.language.scene import Scene
from mapchat.language.search import given, require
from mapchat.language.trees import call, number
from mapchat.plan import nodes as n
from mapchat.plan.functions import MONTHS, WEEKDAYS
from mapchat.plan.subject import uses_an_answer

_DAYS = {"day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365}


def _text(text: str, period: str = "") -> m.Moment:
    return m.Moment(n.Literal(text), period)


def _days_ago(days: float) -> m.Moment:
    return m.Moment(call("-", call("today"), n.Quantity(round(days), "day")) if days else call("today"))


def years_ago(scene: Scene, years: float) -> m.Moment:
    require(years == int(years) and 0 < years < 1000)
    then = date(scene.today.year - int(years), scene.today.month, 1) + timedelta(days=scene.today.day - 1)
    return _days_ago((scene.today - then).days)


simple("Year <- Number", lambda amount: int(amount.amount) if amount.could_be_a_year else None)
simple("Moment <- date", lambda text: text and _text(text))
simple("Moment <- days", lambda name: _text(name, "weekday") if name in WEEKDAYS else None)
simple("Moment <- hour", lambda text: m.Moment(number(int(text) % 24), "hour") if int(text) <= 24 else None)
simple("Moment <- day", lambda days: _days_ago(int(days)))
simple("When <- -in|at|during|from|for? Moment", lambda moment: m.Limit("=", (moment,)))
simple("When <- -in|during|from|for|of|all_of Year", lambda year: m.Limit("=", (m.Number(year),)))
simple("When <- Year", lambda year: m.Limit("", (m.Number(year),)), "rule.loose")
simple(
    "When <- -in|during|from|of? nth -century",
    lambda at: m.Limit("between", (m.Number(100 * at - 100), m.Number(100 * at - 1))),
)


@rule("When <- -in|during|from|of? decade")
def in_a_decade(start: int) -> m.Limit:
    """The 1800s are a century, and the 1980s and the 2000s are decades."""
    years = 100 if start % 100 == 0 and start < 2000 else 10
    return m.Limit("between", (m.Number(start), m.Number(start + years - 1)))


@rule("Day <- month Number|nth|ordinal")
def month_and_day(month: int, day: m.Number | int | str) -> tuple[int, int] | None:
    amount = day.amount if isinstance(day, m.Number) else int(day)
    return (month, int(amount)) if amount in range(1, 32) and getattr(day, "is_bare", True) else None


simple("Day <- Number|nth|ordinal month", lambda day, month: month_and_day(month, day))


@rule("Moment <- Day -comma? Year?")
def day_of_year(day: tuple[int, int], year: int | None) -> m.Moment:
    return _text(f"{year}-{day[0]:02}-{day[1]:02}") if year else m.Moment(n.Literal(None), day=day)


@rule("Moment <- month -of|comma? Year?")
def month_of_year(month: int, year: int | None) -> m.Moment:
    return _text(f"{year}-{month:02}") if year else _text(MONTHS[month - 1], "month_name")


@rule("Moment <- quarter -of? Year?")
def quarter_of_year(quarter: tuple[str | None, str], year: int | None) -> m.Moment | None:
    return _text(f"{quarter[0] or year}-Q{quarter[1]}", "quarter") if bool(quarter[0]) != bool(year) else None


simple("Moment <- quarter", lambda scene, it: None if it[0] else quarter_of_year(it, _last_year(scene)), "rule.loose")


@rule("Moment <- ordinal period -of|in Year")
def nth_quarter(ordinal: str, period: str, year: int) -> m.Moment | None:
    return (
        quarter_of_year((None, ordinal.replace("-1", "4")), year) if period == "quarter" and int(ordinal) < 5 else None
    )


@rule("When <- -in|during? ordinal -half -of|in? Year")
def half_of_year(ordinal: str, year: int) -> m.Limit | None:
    months = {"1": (1, 6), "2": (7, 12), "-1": (7, 12)}.get(ordinal)
    return months and m.Limit("between", tuple(month_of_year(month, year) for month in months))


@rule("When <- -at|in|during? days")
def kind_of_day(name: str) -> m.Limit | None:
    ends = {"weekend": WEEKDAYS[5:], "working": (WEEKDAYS[0], WEEKDAYS[4])}.get(name)
    return m.Limit("between", tuple(_text(day, "weekday") for day in ends)) if ends else None


@rule("Moment <- Number|hour clock")
def time_of_day(hour: m.Number | str, half: str) -> m.Moment | None:
    amount = hour.amount if isinstance(hour, m.Number) else int(hour)
    return m.Moment(number(amount % 12 + int(half)), "hour") if amount in range(1, 13) else None


@rule("Moment <- recent period")
def this_year(scene: Scene, which: str, period: str) -> m.Moment | None:
    month = scene.today.replace(day=1) - timedelta(days=which == "last")
    texts = {"year": str(scene.today.year - (which == "last")), "month": f"{month:%Y-%m}"}
    return _text(texts[period]) if period in texts else None


@rule("When <- -in|during? recent Number period|word")
def last_days(which: str, amount: m.Number, period: str) -> m.Limit | None:
    days = _DAYS.get(period.lower().removesuffix("s"))
    is_past = which == "last" and amount.is_whole
    return m.Limit("between", (_days_ago(amount.amount * days), _days_ago(0))) if days and is_past else None


def _last_year(scene: Scene) -> int:
    """The one year that this question speaks of, or else the last one did."""
    plans = [each.plan for each in scene.earlier if each.plan]
    asked = next((each for each in plans if years_in(each) or not uses_an_answer(each)), None)  # what "those" were
    years = {*filter(None, map(year_in, scene.question.split()))} or years_in(given(asked))
    return given(years.pop() if len(years) == 1 else None)


simple("Year <- adjacent_year", lambda scene, step: _last_year(scene) + int(step))
simple(
    "Moment <- month",
    lambda scene, month: None if year_in(scene.question) else month_of_year(month, _last_year(scene)),
    "refer.definite",
)
simple("Moment <- Day", lambda scene, day: None if year_in(scene.question) else day_of_year(day, _last_year(scene)))
simple("When <- -in|during? ordinal -half", lambda scene, ordinal: half_of_year(ordinal, _last_year(scene)))


@rule("Limit <- -between Moment|Year -and|to Moment|Year")
@rule("Limit <- -from? Moment|Year -to Moment|Year")
def range_of_times(start: m.Moment | int, end: m.Moment | int) -> m.Limit | None:
    """The start shares the end's year. A range of hours excludes its end."""
    if isinstance(start, int) and isinstance(end, int):
        return None  # two plain numbers are a range already
    first, last = (_text(str(each)) if isinstance(each, int) else each for each in (start, end))
    text, name = str(getattr(last.value, "value", "")), getattr(first.value, "value", "")
    if text[:4].isdigit() and not last.period and (first.day or name in MONTHS):
        first = (
            day_of_year(first.day, int(text[:4])) if first.day else month_of_year(MONTHS.index(name) + 1, int(text[:4]))
        )
    if last.period == "hour":
        last = replace(last, value=number((int(text) - 1) % 24))
    return m.Limit("between", (first, last)) if first.period == last.period else None


@rule("Limit <- -from|between? Number|nth -to|and Day -comma? Year")
def range_of_days(first: m.Number | int, last: tuple[int, int], year: int) -> m.Limit | None:
    return range_of_times(day_of_year(given(month_and_day(last[0], first)), year), day_of_year(last, year))


@rule("Limit <- -between|from? Number -and|to Number clock")
def range_of_hours(first: m.Number, last: m.Number, half: str) -> m.Limit | None:
    """Both are in the same half of the day."""
    ends = (given(time_of_day(hour, half)) for hour in (first, last))
    return range_of_times(*ends) if first.amount < last.amount < 12 else None


simple("When <- -over Limit", lambda it: it if it.operator == "between" and is_time(it) else None, "link.joined")


@rule("When <- -in|during? Limit")
def limit_in_time(limit: m.Limit) -> m.Limit | None:
    if getattr(limit.operands[0], "period", "") == "hour" and limit.operator == ">":
        return replace(limit, operator=">=")  # 10:15 is after 10
    return limit if is_time(limit) else None
