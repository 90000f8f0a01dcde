"""The units that fields' names state, as in LOAD_KG, and conversions between those and a question's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache

from mapchat.geo.text import name_words, singular
from mapchat.language.lexicon import PlainUnit, lexicon
from mapchat.language.linking.schema_words import is_listed
from mapchat.language.linking.tokens import tokenize
from mapchat.language.search import charge, given, require
from mapchat.language.trees import call, number, replaced, statistic
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.subject import side_plans
from mapchat.plan.units import UNIT_WORDS, UNITS, number_text

_BASES = {"diameter": "m", "time": "s"}  # what a plan calls those kinds of amount
_UNIT_TAGS = {"unit", "plain_unit"}
_STATISTICS = {"sum": "total", "mean": "average"}
_UNMISTAKABLE = frozenset(
    {"m", "m2", "weight", "volume", "energy", "power", "cost"}
)  # no amount is of two of these kinds


@cache
def _units() -> dict[str, PlainUnit]:
    """By name. One that a plan can hold goes by the plan's name for it."""
    listed = (unit for tags in lexicon().phrases.values() for tag, unit in tags if tag == "plain_unit")
    found = {unit.name: unit._replace(measures=_BASES.get(unit.measures, unit.measures)) for unit in listed}
    found = {UNIT_WORDS.get(name, name): unit for name, unit in found.items()}
    return found | {name: PlainUnit(name, unit.base, unit.size) for name, unit in UNITS.items()}


def name_of(unit: PlainUnit) -> str:
    return UNIT_WORDS.get(unit.name, unit.name)


@lru_cache(maxsize=10_000)
def _stated_in(field: str) -> tuple[PlainUnit, ...]:
    """Those that its amount could be in. What follows "per" is none, nor is the weight that a price is for."""
    words = name_words(field.rpartition(".")[2])
    words = words[: words.index("per")] if "per" in words else words
    words[-1:] = [lexicon().field_units.get(word, word) for word in words[1:][-1:]] or words[-1:]
    found = []
    for at, word in enumerate(words):
        for tags in (lexicon().tags(*words[at : at + size]) for size in (2, 1)):
            is_a_unit = at > 0 or singular(word) != word  # DAYS_OPEN opens with its unit, and MIN_AGE does not
            name = tags.get("unit") or (is_a_unit and "plain_unit" in tags and name_of(tags["plain_unit"]))
            found += [_units()[name]] if name and words[at - 1] not in ("sq", "square", "cubic") else []
    is_priced = is_listed(field, "money") or any(unit.measures == "cost" for unit in found)
    return tuple(unit for unit in dict.fromkeys(found) if unit.measures == "cost" or not is_priced)


def own_unit(field: str, wanted: str) -> PlainUnit | None:
    """The unit in its name that is of the same kind as the one wanted."""
    return next((unit for unit in _stated_in(field) if unit.measures == _units()[wanted].measures), None)


def is_in(field: str, unit: str) -> bool:
    """Whether its name states that unit, or none that contradicts it."""
    own, kinds = own_unit(field, unit), {each.measures for each in _stated_in(field)}
    return own == _units()[unit] if own else not (kinds & _UNMISTAKABLE and _units()[unit].measures in _UNMISTAKABLE)


def _factor(old: PlainUnit, new: PlainUnit) -> float:
    """Gives the reading up for such units as currencies, which have no fixed ratio."""
    require(old.size and new.size)
    return old.size / new.size


def _rounded(amount: float) -> float:
    return float(f"{amount:.10g}")


def _symbol(unit: PlainUnit) -> str:
    return UNITS[unit.name].symbol if unit.name in UNITS else unit.name


def in_own_unit(field: str, amount: float, unit: str) -> float:
    """A question's amount, to compare with the field."""
    if is_in(field, unit):
        return amount
    own, said = given(own_unit(field, unit)), _units()[unit]
    found = _rounded(amount * _factor(said, own))
    charge("note", about=f"{number_text(amount)} {_symbol(said)} is {number_text(found)} {_symbol(own)}.")
    return found


def _field_measured(value: n.Expression) -> str:
    """The field whose unit the value has, as the field's mean does and its count does not."""
    if isinstance(value, n.Name):
        return value.name
    found = statistic(value) or is_call(value, "apportioned")
    own = found.arguments[bool(related_of(found)) :] if found and not found.function.startswith("count") else ()
    return _field_measured(own[0]) if own else ""


def _reported(plan: n.Pipeline) -> Iterator[tuple[n.Step, n.Item]]:
    """Each figure and each column that it makes, with its step."""
    for table in side_plans(plan) or [plan]:
        for step in table.steps:
            yield from ((step, item) for item in getattr(step, "figures", None) or getattr(step, "items", ()))


def converted(plan: n.Pipeline, unit: str) -> n.Pipeline:
    """With the figures of each field that is in another unit given in this one."""
    wanted, result = _units()[unit], plan
    for step, item in _reported(plan):
        own = own_unit(field := _field_measured(item.value), unit)
        if own is None or own == wanted:
            continue
        factor = _rounded(_factor(own, wanted))
        if unit in UNITS:
            scale: n.Expression = n.Quantity(1, own.name) if own.name in UNITS else n.Quantity(own.size, own.measures)
        else:
            scale = number(factor)
        later = plan.steps[plan.steps.index(step) + 1 :] if step in plan.steps else ()
        require(not (item.name and any(n.Name(item.name) in n.walk(it) for it in later if not isinstance(it, n.Sort))))
        words = (
            word
            for word in (field.split("_") if "_" in field else name_words(field))
            if _stated_in(f"x {word}") != (own,)
        )
        function = getattr(item.value, "function", "")
        name = "_".join([*filter(None, [_STATISTICS.get(function, function)]), *words, "in", *name_words(unit)])
        result = replaced(result, item, n.Item(call("*", item.value, scale), name))
        result = replaced(result, n.Name(item.name), n.Name(name)) if item.name else result
        charge("note", about=f"Given in {_symbol(wanted)}; {field} is in {_symbol(own)}.")
    return result


def unconverted(plan: n.Pipeline) -> tuple[n.Pipeline, str]:
    """The plan as it was before `converted`, and the unit that it was given in, if any."""
    found = ""
    for _, item in [*_reported(plan)]:
        unit, product = (item.name or "").rpartition("_in_")[2].replace("_", " "), is_call(item.value, "*")
        unit = unit if unit in _units() else unit.replace(" ", "")
        if product and unit in _units() and own_unit(_field_measured(product.arguments[0]), unit):
            is_used = n.Name(item.name or "") in n.walk(plan)
            plain = replace(item, value=product.arguments[0], name=item.name if is_used else None)
            plan, found = replaced(plan, item, plain), unit
    return plan, found


def unit_said_for(field: str, limit: float, questions: Sequence[str]) -> str:
    """The other unit that some questions gave the field's limit in, so that "what about 40?" can keep it."""
    texts = [tokenize(question) for question in questions]
    numbers = [token.tags["number"] for tokens in texts for token in tokens if "number" in token.tags]
    tags = (lexicon().tags(*token.words) for tokens in texts for token in tokens)
    for said in (each.get("unit") or name_of(each["plain_unit"]) for each in tags if each.keys() & _UNIT_TAGS):
        own, unit = own_unit(field, said), _units()[said]
        if own and own != unit and own.size and limit in (_rounded(it * unit.size / own.size) for it in numbers):
            return said
    return ""
