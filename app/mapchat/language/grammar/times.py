"""Dates, times of day, and periods counted from today."""

import re
from calendar import monthrange
from dataclasses import replace
from datetime import date, timedelta

from mapchat.language import meaning as m
from mapchat.language.binding.limits import REVERSED, is_time
from mapchat.language.grammar.rules import rule, simple
from mapchat.language.lexicon import Adjective
from mapchat.language.linking.schema_words import year_in, years_in
from mapchat.language.scene import Scene
from mapchat.language.search import given, require
from mapchat.language.trees import call, number
from mapchat.plan import nodes as n
from mapchat.plan.functions import MONTHS, WEEKDAYS
from mapchat.plan.subject import uses_an_answer

_DAYS, _MONTHS = {"day": 1, "week": 7}, {"month": 1, "quarter": 3, "year": 12, "decade": 120}
_A_MONTH = re.compile(r"\d{4}-\d\d")


def _text(text: str, period: str = "") -> m.Moment:
    return m.Moment(n.Literal(text), period)


def _days_ago(days: float) -> m.Moment:
    return m.Moment(call("-", call("today"), n.Quantity(round(days), "day")) if days else call("today"))


def _months_on(day: date, months: int) -> date:
    """The same day of another month, or its last."""
    year, month = divmod(12 * day.year + day.month - 1 + months, 12)
    require(year > 0)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def ago(scene: Scene, count: float, period: str) -> m.Moment:
    require(count == int(count) and 0 < count < 100_000 and period in _DAYS | _MONTHS)
    if period in _DAYS:
        return _days_ago(count * _DAYS[period])
    return _days_ago((scene.today - _months_on(scene.today, -int(count) * _MONTHS[period])).days)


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
def this_year(scene: Scene, which: str, period: str) -> m.Moment:
    day = _months_on(scene.today, -given(_MONTHS.get(period)) * (which == "last"))
    if period == "quarter":
        return _text(f"{day.year}-Q{(day.month + 2) // 3}", "quarter")
    return _text(f"{day:%Y-%m}" if period == "month" else str(day.year))


simple("Moment <- -this_year", lambda scene: this_year(scene, "this", "year"))


@rule("When <- -in|during|from|for? recent lapse")
def this_week(scene: Scene, which: str, period: str) -> m.Limit | None:
    """From Monday to Sunday."""
    monday = scene.today - timedelta(days=scene.today.weekday() + 7 * (which == "last"))
    days = (_text(f"{monday + timedelta(days=later)}") for later in (0, 6))
    return m.Limit("between", tuple(days)) if period == "week" else None


@rule("Moment <- recent month|days")
def last_march(scene: Scene, which: str, name: int | str) -> m.Moment | None:
    """The latest that is over."""
    today = scene.today
    if isinstance(name, int):
        return month_of_year(name, today.year - (which == "last" and name >= today.month))
    require(which == "last" and name in WEEKDAYS)
    return _text(f"{today - timedelta(days=(today.weekday() - WEEKDAYS.index(name) - 1) % 7 + 1)}")


simple("Limit <- -since days", lambda scene, day: m.Limit(">=", (given(last_march(scene, "last", day)),)))
simple("Lapse <- Number period|lapse", lambda amount, period: (amount.amount, period) if amount.is_whole else None)
simple("Lapse <- -article period|lapse", lambda period: (1, period))
simple(
    "When <- Lapse -ago",
    lambda scene, it: m.Limit("=", (m.Number(scene.today.year - it[0]),)) if it[1] == "year" else None,
)


@rule("When <- -in|during|over|for|from? -past|recent Lapse")
def last_days(scene: Scene, lapse: tuple[float, str]) -> m.Limit:
    return m.Limit("between", (ago(scene, *lapse), _days_ago(0)))


simple("When <- -in|during|over|for|from? -past period|lapse", lambda scene, period: last_days(scene, (1, period)))


@rule("Limit <- cmp Lapse -ago", "link.joined")
def so_long_ago(scene: Scene, operator: str, lapse: tuple[float, str]) -> m.Limit:
    return m.Limit(given(REVERSED.get(operator)), (ago(scene, *lapse),))


@rule("Cond <- comparative -than Lapse")
def older_than_days(scene: Scene, adjective: Adjective, lapse: tuple[float, str]) -> m.Compare:
    require(adjective.nouns == ("time",) and lapse[1] != "year")  # which may be of a field of ages
    return m.Compare(m.TIME, so_long_ago(scene, "<" if adjective.more else ">", lapse))


@rule("Limit <- cmp decade")
def before_a_decade(operator: str, start: int) -> m.Limit | None:
    first, last = in_a_decade(start).operands
    return m.Limit(operator, (last if operator in (">", "<=") else first,)) if operator != "=" else None


def _last_month(scene: Scene) -> date | None:
    """The one month of a year that the last question spoke of."""
    parts = n.walk(scene.previous.plan) if scene.previous and scene.previous.plan else ()
    months = {str(it.value) for it in parts if isinstance(it, n.Literal) and _A_MONTH.fullmatch(str(it.value))}
    return date.fromisoformat(f"{months.pop()}-01") if len(months) == 1 else None


@rule("Moment <- adjacent_month")
def month_before(scene: Scene, step: str) -> m.Moment:
    return _text(f"{_months_on(_last_month(scene) or scene.today, int(step)):%Y-%m}")


simple("Moment <- adjacent_year", lambda scene, step: _last_month(scene) and month_before(scene, str(12 * int(step))))


def _last_year(scene: Scene) -> int:
    """The one year that this question speaks of, or else the last one did."""
    plans = [each.plan for each in scene.earlier if each.plan]
    asked = next((each for each in plans if years_in(each) or not uses_an_answer(each)), None)  # what "those" were
    years = {*filter(None, map(year_in, scene.question.split()))} or years_in(given(asked))
    return given(years.pop() if len(years) == 1 else None)


simple("Year <- adjacent_year", lambda scene, step: None if _last_month(scene) else _last_year(scene) + int(step))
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
        month = first.day[0] if first.day else MONTHS.index(name) + 1
        year = int(text[:4]) - (month > int(text[5:7] or 12))  # from November to February
        first = day_of_year(first.day, year) if first.day else month_of_year(month, year)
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
    return limit if is_time(limit) else None
