"""A condition as a clause. Each rule says all that its condition does, or leaves it to the reading's words."""

from mapchat.geo.shapes import Kind
from mapchat.geo.text import name_words
from mapchat.geo.values import NO_TEXTS, YES_TEXTS
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.schema import Schema
from mapchat.plan.travel import manner
from mapchat.plan.units import number_text
from mapchat.plan.wording.measures import measure, near
from mapchat.plan.wording.names import Term, for_one, holds_years, is_own_time, place_word, says_a_status, with_article
from mapchat.plan.wording.things import Clause, Verb
from mapchat.plan.wording.voice import Voice, points_at_some

_OPPOSITES = {">": "<=", ">=": "<", "<": ">=", "<=": ">", "=": "!=", "!=": "="}
AMOUNTS = {
    ">": "more than",
    ">=": "at least",
    "<": "fewer than",
    "<=": "at most",
    "=": "exactly",
    "between": "between",
}
_LEVELS = {">": "over", ">=": "of at least", "<": "under", "<=": "of at most", "=": "of", "between": "between"}
_TIMES = {
    ">": "after {}",
    ">=": "in {} or later",
    "<": "before {}",
    "<=": "in {} or earlier",
    "=": "in {}",
    "between": "from {} to {}",
}
_MATCHES = {"contains": "containing", "starts with": "starting with", "ends with": "ending with"}
_VERBS: dict[str, Verb] = {"crossing": "cross", "bordering": "border"}
_VALUES_NAMED = 5


def clause_of(voice: Voice, condition: n.Expression, rows: Schema) -> Clause:
    negation = is_call(condition, "not")
    call = negation.arguments[0] if negation else condition
    found = None
    if isinstance(call, n.Call):
        if call.function == "any":
            found = _relation(voice, call, rows, bool(negation))
        elif call.function == "or" and not negation:
            found = _either([clause_of(voice, each, rows) for each in call.arguments])
        elif call.function.endswith("_of") and isinstance(table := call.arguments[0], n.Pipeline):
            side = f"{'not ' * bool(negation)}{call.function.removesuffix('_of')} of {voice.target(table)}"
            found = Clause("be", side, is_spatial=True, is_about_one=True)
        elif function := _OPPOSITES.get(call.function) if negation else call.function:
            found = _comparison(voice, function, call.arguments, rows)
        elif call.function == "is null" and isinstance(call.arguments[0], n.Name):
            found = Clause("have", f"a value for {voice.value(call.arguments[0])}")
    words = found or voice.condition(condition)
    return words if isinstance(words, Clause) else Clause("where", f"({words})" if is_call(condition, "or") else words)


def _either(options: list[Clause]) -> Clause | None:
    first = options[0]
    if first.verb == "where" or any(option.verb != first.verb for option in options):
        return None
    is_scene = all(option.sets_scene for option in options)
    words = "either " * (not is_scene) + " or ".join(option.rest for option in options)
    return Clause(first.verb, words, is_scene, any(option.is_spatial for option in options))


def _relation(voice: Voice, call: n.Call, rows: Schema, negated: bool) -> Clause | None:
    related = related_of(call)
    assert related
    table = related.table.then(n.Filter(call.where, schema=related.table.schema)) if call.where else related.table
    things, is_particular = voice.things(table), points_at_some(table)
    target = voice.any_of(table)
    none = f"no {things.words(is_one=True)}" if things and not is_particular else None

    def spatial(verb: Verb, rest: str, *, sets_scene: bool = False) -> Clause:
        return Clause(verb, rest, sets_scene, is_spatial=True, is_about_one=is_particular)

    if related.distance:
        return spatial("be", near(voice, table, related.distance, negated=negated))
    match related.kind, negated:
        case "containing", False:
            return spatial("be", f"in {target}", sets_scene=is_particular)
        case "containing", True:
            return spatial("be", f"in {none}" if none else f"outside {target}")
        case "wholly containing", _:
            return spatial("be", f"{'not ' * negated}wholly in {target}")
        case "inside", False:
            return spatial("contain" if is_particular else "have", target)
        case "inside", True if none:
            return spatial("have", none)
        case "crossing", _ if rows.shape == Kind.POLYGON and table.schema.shape == Kind.LINE:
            return spatial("be", f"{'not ' * negated}crossed by {target}")
        case (("crossing" | "bordering"), _) if none or not negated:
            return spatial(_VERBS[related.kind], none if negated and none else target)
        case "matching", False if is_particular:
            return Clause("be", f"for {target}", sets_scene=True)
        case "matching", _ if things and not is_particular:
            return spatial("have", f"{'no' if negated else 'a'} matching {things.words(is_one=True)}")
    return None


def _comparison(voice: Voice, function: str, arguments: tuple[n.Expression, ...], rows: Schema) -> Clause | None:
    if not arguments:
        return None
    subject, *others = arguments
    if function == "is null" and isinstance(subject, n.Name):
        return Clause("have", f"no value for {voice.value(subject)}")
    match function, others:
        case ">" | "<", [n.Call("mean" | "median" as middle, (of,), None, ())] if of == subject:
            level = f"{'above' if function == '>' else 'below'}-{middle.replace('mean', 'average')}"
            return Clause("have", with_article(f"{level} {measure(voice, subject, rows).quantity}"))
    if (
        not others
        or not all(isinstance(each, n.Literal | n.Quantity) for each in others)
        or len(others) > _VALUES_NAMED
    ):
        return None
    values = [each.value for each in others if isinstance(each, n.Literal)]
    if isinstance(subject, n.Name) and (found := _time(voice, function, subject, others, rows)):
        return found
    if function in ("=", "in", "between") and (found := _period(subject, function == "between", values)):
        return found
    if isinstance(subject, n.Name) and (found := _value(voice, function, subject, values, rows)):
        return found
    return _amount(voice, function, subject, others, rows) if subject.type.base == "number" else None


def _period(subject: n.Expression, is_range: bool, values: list[str | float | bool | None]) -> Clause | None:
    texts = [f"{each:g}" if isinstance(each, float) else str(each) for each in values]
    if is_call(subject, "hour") and texts and (is_range or len(texts) == 1):
        return Clause("were", f"between {texts[0]}:00 and {texts[-1]}:59")
    if is_call(subject, "weekday"):
        is_list = not is_range or texts == ["Saturday", "Sunday"]
        return Clause("were", f"on a {' or '.join(texts)}" if is_list else f"on a day from {' to '.join(texts)}")
    if is_call(subject, "month_name", "month", "quarter", "year") and texts:
        return Clause("were", f"in {(' to ' if is_range else ' or ').join(texts)}")
    return None


def _time(voice: Voice, function: str, field: n.Name, limits: list[n.Expression], rows: Schema) -> Clause | None:
    words = voice.value(field)
    years = all(
        isinstance(each, n.Literal) and isinstance(each.value, int | float) and 1000 <= each.value <= 2200
        for each in limits
    )
    verb = next((word for word in words.split() if word.endswith("ed") or word == "built"), None)
    is_verb = verb is not None and {*words.split()} <= {verb, "year", "date"}
    if function not in _TIMES or not (field.type.base == "date" or (years and (is_verb or "year" in words.split()))):
        return None
    dates = [voice.value(each) for each in limits]
    when = _TIMES[function].format(*dates)
    when = when.replace("in ", "on ", 1) if dates[0].count("-") == 2 and when.startswith("in ") else when
    if len(rows.layers) == 1 and is_own_time(field.field.title, rows.layers[0]):
        return Clause("be", when, sets_scene=True)
    when = when.removeprefix("in ") if words.endswith("year") and not is_verb else when
    return Clause("were", f"{verb} {when}") if is_verb else Clause("have", f"{words} {when}")


def _value(
    voice: Voice, function: str, field: n.Name, values: list[str | float | bool | None], rows: Schema
) -> Clause | None:
    """A text, a code, or a yes or no."""
    words, place = measure(voice, field, rows).words, place_word(field.field.title)
    if not values or None in values:
        return None
    texts = [f"{each:.15g}" if isinstance(each, float) else str(each) for each in values]
    listed = " or ".join(f"“{text}”" for text in texts)
    is_own = "." not in field.field.name
    if place and is_own and function in ("=", "in") and not (place == "state" and says_a_status(field.field.stored)):
        prefix = f"{place.replace('zip', 'ZIP ').replace(' code', '').strip()} " * (
            len(texts[0]) < 2 or texts[0].isdigit()
        )
        return Clause("be", f"in {prefix}{' or '.join(texts)}", sets_scene=True)
    if field.type.base == "number":
        return Clause("have", f"{words} {' or '.join(texts)}") if function == "in" else None
    if function in ("=", "!=") and texts[0].lower() in (*YES_TEXTS, *NO_TEXTS) and _says_yes_or_no(field):
        is_yes = (texts[0].lower() in YES_TEXTS) == (function == "=")
        first, *rest = name_words(field.field.title)
        if first == "has" and len(rest) == 1:
            one = rest[0] if rest[0].endswith("s") else with_article(rest[0])
            return Clause("have", one if is_yes else f"no {rest[0]}")
        return Clause("have", f"“{'yes' if is_yes else 'no'}” for {words}")
    if function in ("=", "in"):
        return Clause("have", f"{words} {listed}")
    if function == "!=":
        return Clause("have", f"{with_article(words)} other than {listed}")
    return Clause("have", f"{with_article(words)} {_MATCHES[function]} {listed}") if function in _MATCHES else None


def _says_yes_or_no(field: n.Name) -> bool:
    return field.type.base == "boolean" or (
        bool(field.field.stored) and all(each.yes_no for each in field.field.stored)
    )


def _may_be_a_year(value: n.Expression, term: Term) -> bool:
    return not term.counts and isinstance(value, n.Name) and any(map(holds_years, value.field.stored))


def _amount(
    voice: Voice, function: str, subject: n.Expression, limits: list[n.Expression], rows: Schema
) -> Clause | None:
    if function not in AMOUNTS:
        return None
    term = measure(voice, subject, rows)
    is_code = function == "=" and not term.counts
    numbers = [
        number_text(each.value)
        if isinstance(each, n.Literal)
        and isinstance(each.value, int | float)
        and each.value == round(each.value)
        and not is_code
        and (each.value > 2200 or not _may_be_a_year(subject, term))
        else voice.value(each)
        for each in limits
    ]
    amount = " and ".join(number + "%" * (subject.type.unit == "%" and number[-1].isdigit()) for number in numbers)
    is_spatial = any(isinstance(node, n.Pipeline) for node in n.walk(subject, into_tables=False))
    match subject:
        case n.Call("distance", (n.Pipeline() as table,)):
            far = (
                f"{AMOUNTS[function].replace('fewer', 'less')} {amount} from {voice.any_of(table)}{manner(subject.by)}"
            )
            return Clause("be", far, is_spatial=True, is_about_one=points_at_some(table))
    if term.counts:
        noun = for_one(term.words) if amount == "1" else term.words
        return Clause("have", f"{AMOUNTS[function]} {amount} {noun}", is_spatial=is_spatial)
    if amount == "0" and function in ("<", ">") and term.words.startswith("change in "):
        return Clause(
            "have",
            f"a {'fall' if function == '<' else 'rise'} {term.words.removeprefix('change ')}",
            is_spatial=is_spatial,
        )
    if is_code and isinstance(subject, n.Name):
        return Clause("have", f"{term.words} {amount}")
    words = with_article(term.words) if isinstance(subject, n.Call) and term.words[0].islower() else term.words
    return Clause("have", f"{words} {_LEVELS[function]} {amount}", is_spatial=is_spatial)
