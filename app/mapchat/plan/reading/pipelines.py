"""Words for a checked pipeline: its rows, and what is done with them."""

from collections.abc import Sequence
from datetime import date

from mapchat.geo.text import and_list
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.nouns import plural_noun, singular_noun
from mapchat.plan.reading.values import ValueReader
from mapchat.plan.schema import Schema
from mapchat.plan.subject import Subject, distance_target, is_view
from mapchat.plan.travel import manner, toward, travel_in, trip_noun

_MOST_NOUNS = 3  # beyond this, all the visible layers together are just "features"
RANKS = {  # ascending, descending
    "area": ("smallest by area", "largest by area"),
    "length": ("shortest", "longest"),
    **dict.fromkeys(("latitude", "north", "south"), ("southernmost", "northernmost")),
    **dict.fromkeys(("longitude", "east", "west"), ("westernmost", "easternmost")),
}


def _has_own_rows(items: Sequence[n.Item]) -> bool:
    """Whether each is made of figures of other plans, and measures nothing of the row that it stands in."""
    calls = (part for item in items for part in n.walk(item, into_tables=False) if isinstance(part, n.Call))
    return bool(items) and all(call.function in ("+", "-", "*", "/", "percent") for call in calls)


def column_title(value: n.Expression) -> str:
    """What to call a column that has no name. A distance or a count is short here, since the reading has the rest."""
    if (call := is_call(value, "distance", "count")) and (call.function == "distance" or not call.where):
        related = related_of(call)
        layers = related.table.schema.layers if related else ()
        if call.function == "distance" or not call.arguments or len(layers) == 1:
            return plural_noun(layers[0]) if layers else trip_noun(call.by) if call.by else call.function
    return Reader().value(value)


class Reader(ValueReader):
    def __init__(self, today: date | None = None, visible: frozenset[str] = frozenset()) -> None:
        """`visible` has the ids of the visible layers."""
        super().__init__(today)
        self._visible = visible

    def reading(self, table: n.Pipeline) -> str:
        text = self._described(table, None, as_target=False)
        if not any(_reports(step) for step in table.steps):
            text = f"list {text}"
        return text[0].upper() + text[1:]

    def rows(self, table: n.Pipeline, count: int | None = None) -> str:
        """The table's rows in words. With `count`, such as "3 hospitals in view where…"."""
        return self._described(table, count, as_target=False)

    def target(self, table: n.Pipeline) -> str:
        return self._described(table, None, as_target=True)

    def figure(self, table: n.Pipeline) -> str:
        return f"the {self._described(table, None, as_target=False, as_value=True)}"

    def _described(self, table: n.Pipeline, count: int | None, *, as_target: bool, as_value: bool = False) -> str:
        subject = Subject.of(table)
        text = self._subject(subject, count, as_target)
        steps = subject.rest
        for at, step in enumerate(steps):
            if isinstance(step, n.Take) and not (step.schema.is_sorted or step.schema.keys):
                text = self._slice(step, text) if count is None else text
            elif _reports(step):
                text = self._report(step, text, table.upto(len(table.steps) - len(steps) + at), as_value)
            elif clause := self.clause(steps, at, subject):
                text = f"{text}, {clause}"
        return text

    def _subject(self, subject: Subject, count: int | None, as_target: bool) -> str:
        others = [Subject.of(table) for table in subject.unions]
        conditions = self.conditions(subject.conditions)
        alike: tuple[object, ...] = (subject.scopes, conditions, None, (), [])
        if others and all((o.scopes, self.conditions(o.conditions), o.name, o.rest, o.unions) == alike for o in others):
            noun = self._nouns([subject, *others], count, as_target)
            return f"{self._source(subject, count, as_target, noun)} {conditions}".strip()
        own = f"{self._source(subject, None if others else count, as_target)} {conditions}".strip()
        added = [self._described(table, None, as_target=as_target) for table in subject.unions]
        text = (" or " if as_target else " and ").join([own, *added])
        return f"{count:,} among {text}" if others and count is not None else text

    def _nouns(self, subjects: list[Subject], count: int | None, as_target: bool) -> str:
        layers = {layer.id for subject in subjects for layer in subject.source.schema.layers}
        if len(subjects) > _MOST_NOUNS and layers == self._visible:
            return "feature" if count == 1 else "features"
        *others, last = (noun_of(subject.source.schema) for subject in subjects)
        listed = f"{', '.join(others)} {'or' if count == 0 or as_target else 'and'} {last}"
        return f"of the {listed}" if count == 1 else listed

    def _source(self, subject: Subject, count: int | None, as_target: bool, noun: str = "") -> str:
        source, scopes = subject.source, subject.scopes
        if source.origin.name in ("pin", "view", "box", "point"):
            return _place(source.origin)
        viewed = "in the earlier view" if "box" in scopes else "in view" * ("view" in scopes)
        viewed *= source.schema.shape is not None
        if subject.name and count is None:
            return f"{subject.name} ({source.schema.name}) {viewed}".strip()
        called = f"called {subject.name}" if subject.name and "answer" not in scopes else ""
        noun = " ".join(filter(None, [noun or noun_of(source.schema, count), called, viewed]))
        lead = "" if count is None else f"{count:,} " if count else "no "
        if "answer" in scopes:
            return f"{lead}{noun} from the earlier answer" if lead else f"the {noun} shown earlier"
        if "selection" in scopes:
            return f"{lead or 'the '}selected {noun}"
        if as_target and not viewed:
            return f"the {noun}"
        return f"{lead}{noun}" if _is_located(subject) else f"{lead}{noun} in the whole layer"

    def _slice(self, take: n.Take, text: str) -> str:
        if take.per:
            return f"{text}, the first {take.count or ''} for each {self._listed(take.per)}"
        last = f" to {take.skip + take.count}" if take.count and take.count > 1 else " on" * (take.count is None)
        return f"number {take.skip + 1}{last} of {text}"

    def _report(self, step: n.Step, text: str, before: n.Pipeline, as_value: bool) -> str:
        rows = before.schema
        match step:
            case n.Aggregate((n.Item(n.Call("count", (), None)),)) if not as_value:
                return f"count {text}"
            case n.Aggregate((n.Item(n.Call("separation", by=by)),)):
                return f"{trip_noun(by)} between {text}"
            case n.Aggregate((n.Item(value),)) | n.Select((n.Item(value),)) if to := distance_target(value, before):
                by = travel_in(value)
                ends = (self.target(to), text) if toward(by) == "from" else (text, self.target(to))
                return (
                    f"{trip_noun(by)} to {text}"
                    if _is_ranked_by(before, to)
                    else f"{trip_noun(by)} from {ends[0]} to {ends[1]}"
                )
            case n.Aggregate(figures):
                return f"{self.items(figures, rows)} of {text}"
            case n.Group() | n.GroupInside():
                return f"{self.items(step.figures, rows)} of {text}, {self.grouping(step)}"
            case n.Distinct(key):
                return f"values of {self.value(key.value)} of {text}"
            case n.Share(whole, by):
                return f"{text}, as a share of {self.value(by, rows) + ' of ' if by else ''}{self.target(whole)}"
            case n.Select(items) if is_view(before) and _has_own_rows(items):
                return self.items(items, rows)
            case n.Select(items):
                return f"{self.items(items, rows) or 'attributes'} of {text}"
        raise TypeError(step)

    def items(self, items: Sequence[n.Item], rows: Schema | None = None) -> str:
        return and_list([self.value(item.value, rows) for item in items])

    def _listed(self, values: Sequence[n.Expression]) -> str:
        return and_list([self.value(value) for value in values])

    def grouping(self, step: n.Step) -> str:
        if isinstance(step, n.GroupInside):
            polygons = step.polygons
            is_plain = len(polygons.schema.layers) == 1 and not polygons.steps
            return f"per {step.schema.fields['label'].title if is_plain else 'polygon of ' + self.target(polygons)}"
        return f"by {self.items(step.keys)}" if isinstance(step, n.Group | n.Dissolve) and step.keys else ""

    def clause(self, steps: Sequence[n.Step], at: int, subject: Subject | None = None) -> str:
        """Words for one of the steps, or nothing if another step's words cover it."""
        step = steps[at]
        match step:
            case n.Filter(condition):
                return self.conditions([condition])
            case n.Named(name) | n.Rows(_, str() as name):
                return f"called {name}"
            case n.Rows(rows) if rows is not None:
                return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:5]))}{'…' * (len(rows) > 5)}"
            case n.Derive(items):
                return f"with {and_list([self._definition(item, step.schema) for item in items])}"
            case n.Sort():
                following = steps[at + 1] if at + 1 < len(steps) else None
                return "" if isinstance(following, n.Take) else f"{self._rank(step)} first"
            case n.Take():
                sort = steps[at - 1] if at and isinstance(steps[at - 1], n.Sort) else None
                return self.ranking(sort if isinstance(sort, n.Sort) else None, step)
            case n.Union(table):
                return f"and {self.rows(table)}"
            case n.Clip() if subject and subject.implies(step):
                return ""
        return self._pairing(step) or self._reshaping(step)

    def _definition(self, item: n.Item, schema: Schema) -> str:
        words, title = self.value(item.value, schema), schema.fields[str(item.name)].title
        return words if title in words or title == column_title(item.value) else f"{title} as {words}"

    def _pairing(self, step: n.Step) -> str:
        match step:
            case n.Join(related):
                keys = [
                    " = ".join(dict.fromkeys([key.left.field.title, key.right.field.title])) for key in related.keys
                ]
                reach = f"within {self.value(related.distance)} of each" if related.distance else f"{related.kind} each"
                return f"joined to {self.target(related.table)} {'on ' + ', '.join(keys) if keys else reach}"
            case n.Nearest(table, count, limit):
                reach = f" within {self.value(limit)}" if limit else manner(step.by)
                return f"each with the {f'{count} ' * (count > 1)}nearest of {self.target(table)}{reach}"
            case n.Locate(table):
                return f"each with the one of {self.target(table)} that it lies in"
            case n.Intersect(table):
                return f"intersected with {self.target(table)}"
        return ""

    def _reshaping(self, step: n.Step) -> str:
        items = step.figures if isinstance(step, n.Dissolve | n.Bins) else ()
        figures = f", with {self.items(items)}" * ([item.value for item in items] not in ([], [n.Call("count")]))
        match step:
            case n.Buffer(n.Quantity(by=n.Travel()) as limit):
                return f"as the area within {self.value(limit)}"
            case n.Reach(limit):
                return f"as the streets within {self.value(limit)}"
            case n.Buffer(distance):
                return f"buffered by {self.value(distance)}"
            case n.Clip(region):
                return f"clipped to ({self.target(region)})" if region.steps else f"clipped to {self.target(region)}"
            case n.Erase(region):
                return (
                    f"less the parts in ({self.target(region)})"
                    if region.steps
                    else f"less the parts in {self.target(region)}"
                )
            case n.Centre():
                return "as centres"
            case n.Dissolve():
                return f"dissolved {self.grouping(step)}".strip() + figures
            case n.Bins(shape, width):
                return f"in {shape}s {self.value(width)} across{figures}"
        return ""

    def _rank(self, sort: n.Sort) -> str:
        def words(key: n.SortKey) -> str:
            value = key.value
            if (
                isinstance(value, n.Call)
                and value.function == "distance"
                and isinstance(value.arguments[0], n.Pipeline)
            ):
                end = "farthest from" if key.descending else "nearest to"
                return f"{end} {self.target(value.arguments[0])}{manner(value.by)}"
            if isinstance(value, n.Call) and value.function in RANKS:
                return RANKS[value.function][key.descending]
            figures = [name for name in sort.schema.fields if name not in sort.schema.keys]
            is_the_figure = bool(sort.schema.keys) and isinstance(value, n.Name) and figures == [value.name]
            return ("highest" if key.descending else "lowest") + f" by {self.value(value)}" * (not is_the_figure)

        return ", then ".join(map(words, sort.keys))

    def ranking(self, sort: n.Sort | None, take: n.Take) -> str:
        """A sort and a take in words, such as "the 3 highest by BEDS"."""
        rank = self._rank(sort) if sort else "first"
        each = f" for each {self._listed(take.per)}" if take.per else ""
        if take.count is None:
            return f"{rank} first" + f", from number {take.skip + 1}" * bool(take.skip)
        if take.skip:
            return f"number {take.skip + 1}{f' to {take.skip + take.count}' * (take.count > 1)} {rank}{each}"
        return (
            f"the {f'{take.count} ' * (take.count > 1)}{rank}{each}"
            if sort
            else f"the first{f' {take.count}' * (take.count > 1)}{each}"
        )


def noun_of(schema: Schema, count: int | None = None) -> str:
    if len(schema.layers) != 1:
        return "feature" if count == 1 else "features"
    return singular_noun(schema.layers[0]) if count == 1 else plural_noun(schema.layers[0])


def _is_ranked_by(table: n.Pipeline, target: n.Pipeline) -> bool:
    keys = (is_call(step.keys[0].value, "distance") for step in table.steps if isinstance(step, n.Sort))
    return any(key and key.arguments == (target,) for key in keys)


def _reports(step: n.Step) -> bool:
    """Whether the step's words go in front of the rows that it takes."""
    if isinstance(step, n.Select):
        return bool(step.schema.layers or not step.schema.keys) and [item.value for item in step.items] != [
            n.Call("label")
        ]
    return isinstance(step, n.Summary) and not isinstance(step, n.Dissolve | n.Bins)


def _is_located(subject: Subject) -> bool:
    """Whether its words say where its features are, so that "in the whole layer" would add nothing."""
    if subject.source.viewed or subject.name or subject.source.schema.shape is None:
        return True
    parts = [*subject.conditions, *(step for step in subject.rest[:1] if isinstance(step, n.Sort))]
    found = (node for part in parts for node in n.walk(part, into_tables=False))
    return any(
        isinstance(node, n.Pipeline) and node.schema.shape is not None for node in found if not _is_counted(node, parts)
    )


def _is_counted(table: n.Node, parts: Sequence[n.Node]) -> bool:
    """Whether the table is one whose rows a ranking counts, which does not place the ranked features."""
    ranked = (related_of(key.value) for part in parts if isinstance(part, n.Sort) for key in part.keys)
    return any(related and related.table is table for related in ranked)


def _place(origin: n.Origin) -> str:
    if origin.name == "point":
        return f"latitude {origin.numbers[1]:.10g}, longitude {origin.numbers[0]:.10g}"
    return {"pin": "the pin", "view": "the view", "box": "the earlier view"}[origin.name]
