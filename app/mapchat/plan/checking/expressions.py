"""Checks an expression against the table that it is evaluated on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain, repeat

from mapchat.geo.shapes import Kind
from mapchat.plan import nodes as n
from mapchat.plan.checking.operands import comparable, fitted, mismatch, quantity_type, shown
from mapchat.plan.faults import absence, did_you_mean, fault, quoted
from mapchat.plan.functions import ALIASES, COMPARISONS, FUNCTIONS, Function, Parameter, is_call, related_of
from mapchat.plan.lineage import label_lineage
from mapchat.plan.printing import expression_text, name_text
from mapchat.plan.schema import BOOLEAN, DAY, DURATION, NULL, NUMBER, TEXT, Field, Schema, Type
from mapchat.plan.units import UNITS
from mapchat.project.fields import field_list
from mapchat.project.keys import likely_keys, sure_key

_FIELDS_NAMED = 25
_KEYS_OFFERED = 3


@dataclass(frozen=True)
class Scope:
    """The table whose columns an expression may name."""

    schema: Schema
    check_table: Callable[[n.Pipeline], n.Pipeline]
    check_travel: Callable[[n.Travel], n.Travel]
    members: Schema | None = None  # among a group's figures: the rows that its statistics are taken over

    def check(self, node: n.Expression, wanted: Parameter = "any", user: str = "") -> n.Expression:
        """A copy with its types and fields. `user` is the step or function that wants it, for a message."""
        return fitted(self._check(node), wanted, user)

    def on(self, schema: Schema) -> "Scope":
        return Scope(schema, self.check_table, self.check_travel)

    def limit(self, distance: n.Quantity) -> n.Quantity:
        """A checked distance, or the length or the duration of a trip."""
        if distance.by is None:
            return positive(distance)
        is_timed = quantity_type(distance) == DURATION
        if distance.amount < 0:
            raise fault(distance, "A trip cannot be negative. Write it as in 5 min walking on streets.")
        checked = replace(distance, type=DURATION) if is_timed else positive(distance)
        return replace(checked, by=self.check_travel(replace(distance.by, timed=is_timed)))

    def _check(self, node: n.Expression) -> n.Expression:
        match node:
            case n.Literal(value):
                known = BOOLEAN if isinstance(value, bool) else TEXT if isinstance(value, str) else NUMBER
                return replace(node, type=NULL if value is None else known)
            case n.Quantity(by=n.Travel()):
                raise fault(
                    node,
                    "A trip's limit goes in within, buffer or reach. Otherwise write distance(T walking on LAYER).",
                )
            case n.Quantity():
                return replace(node, type=quantity_type(node))
            case n.Name():
                return self._name(node)
            case n.Call():
                return self._column_for(node) or self._call(node)
            case n.Pipeline():
                return self._value_of(node)
        raise fault(node, f"{shown(node)} is a set of rows. Put it first in a statistic, as in count(…) or any(…).")

    def _name(self, node: n.Name, *, may_be_empty: bool = False) -> n.Expression:
        function = FUNCTIONS.get(ALIASES.get(node.name, node.name))
        takes_nothing = function and function.name != "any" and len(function.defaults) == len(function.parameters)
        is_bare_call = function and takes_nothing and (function.role != "statistic" or self.members is not None)
        if is_bare_call and node.name not in self.schema.fields:
            return self._call(n.Call(node.name, line=node.line))
        field = self.schema.find(node.name) or (
            Field(node.name, node.name, computed=NULL) if self.schema.is_void else None
        )
        if field is None:
            raise self._no_such_field(node)
        if field.stored and all(column.empty for column in field.stored) and not may_be_empty:
            raise absence(node, f"{self.schema.name} has a field {field.name}, but it holds no usable value.")
        return replace(node, name=field.name, field=field, type=field.type)

    def _no_such_field(self, node: n.Name) -> Exception:
        schema = self.schema
        if self.members and self.members.find(node.name):
            return fault(
                node,
                f"{node.name} differs within a group. "
                f"Group by it, or take a statistic such as sum({name_text(node.name)}).",
            )
        if len(schema.layers) == 1 and schema.fields.keys() == schema.layers[0].columns.keys():
            listed = field_list(schema.layers[0])
        else:
            listed = ", ".join([*schema.fields][:_FIELDS_NAMED]) or "none"
        offer = did_you_mean(node.name, schema.fields) or " Text goes in 'single quotes'." * bool(node.line)
        return absence(node, f"{schema.name} has no field {node.name[:80]}.{offer} Its fields are: {listed}.")

    def _column_for(self, call: n.Call) -> n.Expression | None:
        """After `group k (sum(x))`, `sum(x)` is that column."""
        if not self.schema.keys or self.members or expression_text(call) not in self.schema.fields:
            return None
        return self._name(n.Name(expression_text(call), line=call.line))

    def _value_of(self, pipeline: n.Pipeline) -> n.Pipeline:
        checked = self.check_table(pipeline)
        picks = any(
            isinstance(step, n.Summary) or (isinstance(step, n.Select) and step.items) for step in checked.steps
        )
        if not picks or not checked.schema.fields:
            raise fault(
                pipeline,
                "A plan that stands for a value has to end in one. Add aggregate mean(FIELD), or select FIELD.",
            )
        return replace(checked, type=[*checked.schema.fields.values()][-1].type)

    def _call(self, call: n.Call) -> n.Call:
        function = FUNCTIONS.get(ALIASES.get(call.function, call.function))
        if function is None:
            named = [name for name, each in FUNCTIONS.items() if each.role != "operator"]
            offer = (
                " Put a space before a group's figures."
                if self.schema.find(call.function)
                else did_you_mean(call.function, named)
            )
            raise fault(call, f"There is no function {quoted(call.function)}.{offer}")
        call = replace(call, function=function.name)
        if call.by:
            if function.name not in ("distance", "separation"):
                raise fault(
                    call,
                    f"{function.name}() measures no trip. Use distance(…), or a limit such as 5 min walking on LAYER.",
                )
            checked = self._call(replace(call, by=None))
            return replace(checked, by=self.check_travel(call.by), type=DURATION if call.by.timed else checked.type)
        if function.role == "statistic":
            return self._related_statistic(call, function) if related_of(call) else self._statistic(call, function)
        if call.where or (call.per and function.role != "window"):
            raise fault(
                call, f"where and per go in a statistic, such as count(where x > 1), and not in {function.name}()."
            )
        if function.name in COMPARISONS:
            return replace(
                call, arguments=tuple(comparable(call, [self._check(side) for side in call.arguments])), type=BOOLEAN
            )
        if function.name == "is null" and isinstance(call.arguments[0], n.Name):
            return replace(call, arguments=(self._name(call.arguments[0], may_be_empty=True),), type=BOOLEAN)
        if function.role in ("feature", "spatial"):
            return self._about_shapes(call, function)
        return replace(self._applied(call, function), per=tuple(map(self._check, call.per)))

    def _applied(self, call: n.Call, function: Function) -> n.Call:
        """The call with its arguments checked, its defaults added, and its type."""
        given, wanted = list(call.arguments), list(function.parameters.values())
        missing = len(wanted) - len(given)
        if missing > len(function.defaults) or (missing < 0 and not function.repeats):
            raise fault(call, f"{function.name} is written {function.signature}.")
        given += filter(None, function.defaults[-missing:]) if missing > 0 else ()
        user = f"{function.name}()" if function.role != "operator" else quoted(function.name)
        arguments = [
            self.table(value, user) if kind == "table" else self.check(value, kind, user)
            for value, kind in zip(given, chain(wanted, repeat(wanted[-1] if wanted else "any")), strict=False)
        ]
        if function.name not in ("*", "/"):
            arguments = _zeros_fitted(arguments)
        if function.name in ("if", "coalesce") and any(value.type.base == "date" for value in arguments):
            arguments = [fitted(value, "date", user) if _is_text(value) else value for value in arguments]
        result = function.type_of([value.type for value in arguments])
        if result is None:
            raise mismatch(call, *(arguments * 2)[-2:])
        return replace(call, arguments=tuple(arguments), type=_narrowed(function.name, arguments, result))

    def _statistic(self, call: n.Call, function: Function) -> n.Call:
        """Over a group's members or, elsewhere, over the table's own rows."""
        rows = self.on(self.members or self.schema)
        if function.name == "any":
            raise fault(call, "any takes related rows, as in any(hospitals inside) or any(parks within 1 km).")
        if self.members and call.per:
            raise fault(call, "per does not go among a group's figures. Add it to the group's keys.")
        if function.name == "separation":
            if self.members is None or self.schema.keys or call.where:
                raise fault(call, "separation stands alone in a step: aggregate separation")
            rows.need_shapes(call)
        return replace(rows._over_rows(call, function), per=tuple(map(rows._check, call.per)))

    def _over_rows(self, call: n.Call, function: Function) -> n.Call:
        checked = self._applied(call, function)
        where = self.check(call.where, "boolean", "where") if call.where else None
        if function.name == "count" and checked.arguments and checked.arguments[0].type == BOOLEAN:
            both = n.Call("and", (checked.arguments[0], where), type=BOOLEAN) if where else checked.arguments[0]
            return replace(checked, arguments=(), where=both)  # count(x > 1) counts where that holds
        if function.name == "percentile":
            rank = checked.arguments[1]
            if not (isinstance(rank, n.Literal) and isinstance(rank.value, int | float) and 0 <= rank.value <= 100):
                raise fault(call, "A percentile is a number from 0 to 100, as in percentile(x, 90).")
        return replace(checked, where=where)

    def _related_statistic(self, call: n.Call, function: Function) -> n.Call:
        first, *rest = call.arguments
        assert isinstance(first, n.Related)
        if call.per or function.name == "separation":
            raise fault(
                call, f"{function.name}() of related rows is already one figure for each row, and takes no per."
            )
        if function.parameters and function.name != "count" and not rest:
            raise fault(call, f"Say of what, as in {function.name}({expression_text(first)[:80]}, FIELD).")
        related = self.related(first)
        checked = self.on(related.table.schema)._over_rows(replace(call, arguments=tuple(rest)), function)
        return replace(checked, arguments=(related, *checked.arguments))

    def _about_shapes(self, call: n.Call, function: Function) -> n.Call:
        if function.name in ("row", "apportioned") and not (self.schema.layers or self.schema.is_void):
            raise fault(call, f"{function.name} is for a layer's features, and these rows are groups.")
        if function.name == "label" and not (self.schema.layers or self.schema.keys or self.schema.is_void):
            raise fault(call, "These rows have no label. Name a field.")
        if function.name not in ("label", "row"):
            self.need_shapes(
                call, {"area": Kind.POLYGON, "length": Kind.LINE, "coverage": Kind.LINE}.get(function.name)
            )
        trip = call.arguments[-1] if function.name == "within" and call.arguments else None
        trip = trip if isinstance(trip, n.Quantity) and trip.by else None
        checked = self._applied(
            replace(call, arguments=(*call.arguments[:-1], n.Quantity(0, "m"))) if trip else call, function
        )
        names = [node.name for node in n.walk(checked, into_tables=False) if isinstance(node, n.Name)]
        if function.name == "apportioned" and any(name.partition(".")[0] in self.schema.overlays for name in names):
            raise fault(call, f"apportioned splits the figures of {self.schema.name}. Start from the other table.")
        tables = (
            [value for value in checked.arguments if isinstance(value, n.Pipeline)]
            if function.role == "spatial"
            else []
        )
        for table in tables[:1]:
            self.on(table.schema).need_shapes(table, Kind.POLYGON if function.name == "coverage" else None, "region")
        if function.relation:
            distance = trip or (checked.arguments[1] if len(checked.arguments) > 1 else None)
            if not isinstance(distance, n.Quantity | None):
                raise fault(call, "within takes a fixed distance, such as 500 m. Otherwise compare distance(T).")
            related = n.Related(tables[0], function.relation, distance and self.limit(distance), line=call.line)
            return n.Call("any", (related,), type=BOOLEAN, line=call.line)
        return replace(checked, reads=label_lineage(self.schema) if function.name == "label" else frozenset())

    def need_shapes(self, node: n.Node, least: Kind | None = None, purpose: str = "measure") -> None:
        """Raises unless the rows have shapes of at least that dimension."""
        schema = self.schema
        if schema.shape is None and self.members:
            raise fault(node, "A group has no one shape. Take a statistic, such as sum(area).")
        if schema.shape is None:
            raise absence(node, f"{schema.name} has no positions. Join it to a layer that has, or use that layer.")
        if least is not None and schema.shape < least:
            made_of = "lines" if schema.shape == Kind.LINE else "points"
            remedy = " Give them one first, as in: buffer 500 m" * (purpose == "region")
            size = "area" if least == Kind.POLYGON else "length"
            raise absence(node, f"{schema.name} is made of {made_of}, which have no {size}.{remedy}")

    def table(self, node: n.Expression, user: str) -> n.Pipeline:
        """An argument that has to be a table."""
        if isinstance(node, n.Name):
            node = n.table(node.name, line=node.line)
        elif place := is_call(node, "point", "box"):
            values = [each.value for each in place.arguments if isinstance(each, n.Literal)]
            numbers = [value for value in values if isinstance(value, int | float) and not isinstance(value, bool)]
            node = n.table(place.function, *numbers * (len(numbers) == len(place.arguments)), line=node.line)
        if not isinstance(node, n.Pipeline):
            raise fault(
                node, f"{user} needs a table: a layer's name, or a plan such as (from cities | named 'Springfield')."
            )
        return self.check_table(node)

    def related(self, related: n.Related) -> n.Related:
        table = self.check_table(related.table)
        other = self.on(table.schema)
        if related.kind == "matching":
            keys = related.keys or (self._likely_key(related, table.schema),)
            return replace(related, table=table, keys=tuple(self._key_match(key, other) for key in keys))
        self.need_shapes(related, Kind.POLYGON if related.clipped and related.kind == "inside" else None, "region")
        other.need_shapes(related)
        return replace(related, table=table, distance=related.distance and self.limit(related.distance))

    def _key_match(self, key: n.KeyMatch, other: "Scope") -> n.KeyMatch:
        left, right = key.left, key.right
        if (
            not (self.schema.find(left.name) and other.schema.find(right.name))
            and self.schema.find(right.name)
            and other.schema.find(left.name)
        ):
            left, right = right, left
        found = self._name(left), other._name(right)
        if not (isinstance(found[0], n.Name) and isinstance(found[1], n.Name)):
            raise fault(key, "A key is a field of each table. Derive it first, as in: derive key = label")
        return replace(key, left=found[0], right=found[1])

    def _likely_key(self, related: n.Related, other: Schema) -> n.KeyMatch:
        sides = [schema.layers[0].data for schema in (self.schema, other) if len(schema.layers) == 1]
        pair = sure_key(*sides) if len(sides) == 2 else None
        if pair:
            return n.KeyMatch(n.Name(pair.left, line=related.line), n.Name(pair.right, line=related.line))
        pairs = likely_keys(*sides)[:_KEYS_OFFERED] if len(sides) == 2 else []
        options = [f"on {name_text(each.left)} = {name_text(each.right)}" for each in pairs] or ["on FIELD = FIELD"]
        raise fault(
            related,
            f"No one pair of fields plainly joins {self.schema.name} to {other.name}. Name it: {', or '.join(options)}",
        )


def positive(distance: n.Quantity) -> n.Quantity:
    """A checked distance."""
    checked = replace(distance, type=quantity_type(distance))
    if checked.type == DURATION:
        raise fault(distance, "A time needs a way of travelling, as in 5 min walking on LAYER.")
    fitted(checked, "length", "A distance")
    if distance.amount < 0:
        raise fault(distance, "A distance cannot be negative. Write it as in 500 m.")
    return checked


def _zeros_fitted(arguments: list[n.Expression]) -> list[n.Expression]:
    """Zero is zero in any unit, as in coalesce(sum(roads clipped, length), 0)."""
    measure = next((value.type for value in arguments if any(value.type.dimension)), None)
    return [
        replace(value, type=measure) if measure and value == n.Literal(0) and value.type == NUMBER else value
        for value in arguments
    ]


def _is_text(value: n.Expression) -> bool:
    return isinstance(value, n.Literal) and isinstance(value.value, str)


def _narrowed(function: str, arguments: list[n.Expression], result: Type) -> Type:
    """`today` stands for a whole day, and so does a day that is moved by whole days."""
    moved = arguments[-1] if function in ("+", "-") and arguments[0].type == DAY else None
    by_days = isinstance(moved, n.Quantity) and moved.amount * UNITS[moved.unit].size % UNITS["day"].size == 0
    return DAY if function == "today" or by_days else _with_symbol(function, arguments, result)


def _with_symbol(function: str, arguments: list[n.Expression], result: Type) -> Type:
    """`area / 1 km2` is a plain number, and is known to be in km2."""
    unit = arguments[-1] if function in ("*", "/") else None
    if not isinstance(unit, n.Quantity) or unit.amount != 1 or any(result.dimension) or unit.unit in ("m", "m2", "s"):
        return result
    return replace(result, symbol=unit.unit if function == "/" else f"per {unit.unit}")
