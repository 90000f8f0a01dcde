"""Titles for computed columns, as a legend or a column head would have them: "parks per 10,000 residents", "2024"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mapchat.geo.text import name_words, singular
from mapchat.geo.values import NO_TEXTS, YES_TEXTS
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.reading import column_title
from mapchat.plan.schema import Schema
from mapchat.plan.subject import Subject, before_summary
from mapchat.plan.travel import trip_noun
from mapchat.plan.wording.describing import Describer
from mapchat.plan.wording.measures import define, expanded, measure
from mapchat.plan.wording.names import Noun, capital, is_initial
from mapchat.plan.wording.things import Things

# What a plan calls a column only so that a later step can use it.
_UNTELLING = re.compile(r"(rate|percent|value|count|n|change|difference|running_total)(_\d)?")
_FORMULA = re.compile(r"[/×+−]")
_YEAR = r"(?:19|20)\d\d"
_LONGEST = 80  # beyond which a short name serves better, since the card's reading has the rest
_COUNT = n.Call("count")


class Titles(Describer):
    """A layer's own field keeps its title, and so does a column whose name says something that its formula does not.

    No title speaks of the view or has today's date, so that a layer's columns stay the same when its plan runs again.
    """

    is_brief = True

    def __init__(self, table: n.Pipeline) -> None:
        super().__init__(table)
        self.words: dict[str, str] = {}  # by the column's name, as they would stand inside a sentence
        self._defined: dict[str, n.Expression] = {}
        self._rows = table.upto(0)  # what the latest figures were taken over
        is_grouped = False
        for at, step in enumerate(table.steps):
            if isinstance(step, n.Summary) or not is_grouped:
                self._rows = table.upto(at)
            is_grouped |= isinstance(step, n.Summary)
            items = [item for item in n.children(step) if isinstance(item, n.Item)]
            self._add_items(step, [step.key, *step.figures] if isinstance(step, n.Distinct) else items)
            self.words |= self._of_step(step)

    def of(self, value: n.Expression) -> str | None:
        """The title of a value that need not be a column of the table, such as what it is sorted by."""
        if isinstance(value, n.Name):
            return self.words.get(value.field.name)
        words = self._figure(expanded(value, self._defined))
        return words if len(words) <= _LONGEST else column_title(value)

    def is_all_in_view(self, table: n.Pipeline) -> bool:
        return True

    def value(self, node: n.Expression, rows: Schema | None = None) -> str:
        if node != _COUNT:
            return super().value(node, rows)
        table, self._rows = self._rows, self._rows.upto(0)  # their own conditions may hold a count too
        things = self.subject(table) if table.schema.layers else None
        self._rows = table
        return things.noun.many if things else "count"

    def _add_items(self, step: n.Step, items: Sequence[n.Item]) -> None:
        for item in items:
            name, words = str(item.name), self._of_item(item, step, items)
            self.words.pop(name, None)
            self.words |= {name: words} if words else {}
            define(self._defined, item)

    def _of_item(self, item: n.Item, step: n.Step, siblings: Sequence[n.Item]) -> str | None:
        name, value = str(item.name), item.value
        field = step.schema.fields.get(name)
        if field is None or (isinstance(value, n.Name) and name == value.field.name):
            return self.words.get(name)
        if field.title == column_title(value) and not isinstance(value, n.Pipeline):  # the plan gave it no name
            return _picked(value, [other.value for other in siblings if other is not item]) or self.of(value)
        stem = name_words(name.removeprefix("in_"))
        for text in _texts(value):
            if stem == name_words(text)[-4:] and _is_telling(text):
                return text.replace("_", " ")
        words = self._figure(expanded(value, self._defined))
        is_borrowed = any(stem == name_words(each)[-4:] for each in (*_texts(value), *_field_names(value)))
        is_replaced = _UNTELLING.fullmatch(name) or (is_borrowed and not _FORMULA.search(words))
        return words if is_replaced and len(words) <= _LONGEST and words != "count" else None

    def _of_step(self, step: n.Step) -> dict[str, str]:
        """The columns that it makes with no formula."""
        match step:
            case n.GroupInside(polygons) if things := self.subject(polygons):
                return {"label": things.noun.one}
            case n.Nearest(table) | n.Locate(table) | n.Intersect(table):
                return self._of_pairing(step, table, str(step.alias))
            case n.Share():
                return {name: name for name in step.schema.fields}
            case n.Bins():
                return {"cell": "cell"}
        return {}

    def _of_pairing(self, step: n.Step, table: n.Pipeline, alias: str) -> dict[str, str]:
        things, other = self.subject(table), alias.replace("_", " ")
        own = {singular(word) for layer in table.schema.layers for word in name_words(layer.name)}
        if things and (
            is_initial(alias) or {*map(singular, name_words(alias))} <= {*own, "nearest", *name_words(things.noun.one)}
        ):
            other = "nearest " * isinstance(step, n.Nearest) + things.noun.one
        inner, found = Titles(table).words, {alias: other}
        for name, field in step.schema.fields.items():
            if name == f"{alias}.distance":
                noun = trip_noun(step.by if isinstance(step, n.Nearest) else None)
                found[name] = f"{noun} to {other}" if field.title.startswith(alias) else noun
            elif name.startswith(f"{alias}.") and field.title.startswith(f"{alias} "):
                rest = inner.get(name.removeprefix(f"{alias}.")) or field.title.removeprefix(f"{alias} ")
                found[name] = f"{other}: {rest}"
        return found

    def _figure(self, value: n.Expression) -> str:
        rows = self._rows.schema
        match value:
            case n.Pipeline() if things := self.subject(before_summary(value)):
                return things.name or things.place or things.words()
            case n.Call("distance", (n.Pipeline() as table,)) if "answer" in Subject.of(table).scopes:
                return trip_noun(value.by)
            case n.Call("distance"):
                words = measure(self, value, rows).words.replace("the nearest", "nearest", 1)
                return words if len(words) <= _LONGEST * 2 // 3 else trip_noun(value.by)
            case n.Call("share" | "running_sum" as function, (inner,), None, ()):
                inner_words = self._figure(inner).removeprefix("total ")
                return f"{'share' if function == 'share' else 'running total'} of {inner_words}"
            case n.Call("change" | "percent_change", (earlier, later)) | n.Call("-", (later, earlier)):
                if span := self._span(earlier, later):
                    return f"{'percent ' * (value.function == 'percent_change')}change{span}"
            case n.Call("/", (above, n.Call("area"))) if value.type.unit == "per m2":
                return f"density of {self._figure(above).removeprefix('total ')}"
            case n.Call(where=condition, per=()) if condition and not related_of(value):
                whole = self._figure(replace(value, where=None))
                clauses = tuple(self.clause_of(part, rows) for part in n.conjuncts(condition))
                return Things(Noun(whole, whole), clauses=clauses).words()
        term = measure(self, value, rows)
        if term.words.startswith("share that "):
            return f"share of {self.value(_COUNT)}{term.words.removeprefix('share')}"
        is_own_total = term.counts and not term.is_people and is_call(value, "sum") and not related_of(value)
        return "total " * bool(is_own_total) + term.words

    def _span(self, earlier: n.Expression, later: n.Expression) -> str | None:
        """The years of a change for its title, such as ", 2023 to 2024"; None if they cannot be told."""
        if is_call(earlier, "previous"):
            return " from the one before"
        before, after = ({*re.findall(rf"\b{_YEAR}\b", self._figure(end))} for end in (earlier, later))
        start, end = before - after, after - before
        return f", {start.pop()} to {end.pop()}" if len(start) == len(end) == 1 else None


def titled(words: str | None, given: str) -> str:
    """The words as a heading or, if there are none, the `given` name."""
    return capital(words) if words else given


def _picked(value: n.Expression, siblings: Sequence[n.Expression]) -> str | None:
    """The one value that tells a figure from its siblings: "2024" for `count(where year(opened) = 2024)`."""

    def split(figure: n.Expression) -> tuple[object, str] | None:
        match figure:
            case n.Call(where=n.Call("=", (tested, n.Literal(str() | int() | float() as picked)))):
                text = picked if isinstance(picked, str) else f"{picked:g}"
                return ((replace(figure, where=None), tested), text) if _is_telling(text) else None
        return None

    own, others = split(value), [*map(split, siblings)]
    is_alike = own and any(other and other[0] == own[0] for other in others)
    return own[1] if own and is_alike and all(other is None or other[0] == own[0] for other in others) else None


def _is_telling(text: str) -> bool:
    """Whether it can be a title by itself, as "2024" or "Asphalt" can, and "5" or "yes" cannot."""
    is_word = text[:1].isalpha() and text.lower() not in (*YES_TEXTS, *NO_TEXTS)
    return is_word or re.fullmatch(rf"{_YEAR}(-.+)?", text) is not None


def _texts(value: n.Expression) -> Iterator[str]:
    """The values and the features that it names."""
    for node in n.walk(value):
        if isinstance(node, n.Named) and node.name:
            yield node.name
        elif isinstance(node, n.Literal) and isinstance(node.value, str | int | float) and node.value != "":
            yield node.value if isinstance(node.value, str) else f"{node.value:g}"


def _field_names(value: n.Expression) -> Iterator[str]:
    return (node.name for node in n.walk(value) if isinstance(node, n.Name))
