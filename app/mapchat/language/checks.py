"""What makes a plan no reading of a question, whatever the grammar allows."""

from collections.abc import Iterator

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.clause import Clause
from mapchat.language.linking.schema_words import is_listed
from mapchat.language.scene import Scene
from mapchat.language.trees import SIZES, equated, negated, tables_in
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call

_RESHAPING = (n.Buffer, n.Dissolve, n.Intersect, n.Bins)


def faults_of(scene: Scene, clause: Clause, plan: n.Pipeline) -> Iterator[str]:
    for table in (node for node in n.walk(plan) if isinstance(node, n.Pipeline)):
        yield from _contradictions(table)
        yield from _idle_measures(scene, table)
    is_miscounted = (
        clause.order[:2] == ["count", "Cond"] and isinstance(clause.conditions[0], m.Compare) and bool(clause.sets)
    )
    if "count" in clause.opening and (
        is_miscounted or not (clause.reports or clause.contrasts or clause.command or clause.ranks)
    ):
        yield "no answer to how many"
    parts = [*n.walk(plan)]
    if any(isinstance(step, n.Share) and step.whole == plan.upto(at) for at, step in enumerate(plan.steps)):
        yield "a share of itself"
    if "percent" in clause.marks and not any(
        isinstance(part, n.Share)
        or is_call(part, "percent", "share", "coverage", "percent_change")
        or (isinstance(part, n.Name) and is_listed(part.name, "intensive"))
        for part in parts
    ):
        yield "no percentage"
    if "compare" in clause.marks and any(
        isinstance(step, n.Aggregate) and len(step.figures) == 1 for step in plan.steps
    ):
        yield "one figure for a comparison"
    if any(
        isinstance(part, n.Call)
        and part.function in ("mean", "sum", "median")
        and is_call(part.arguments[0], "day", "month", "weekday")
        for part in parts
    ):
        yield "a statistic of the calendar"
    groups = [key.value for step in plan.steps if isinstance(step, n.Group) for key in step.keys]
    if any(
        isinstance(each, m.Field) and each.is_counted and n.Name(each.links[0].field) in groups
        for each in clause.measures
    ):
        yield "an amount that is taken for a key"
    keys = {node.name.rpartition(".")[2] for node in n.walk(plan) if isinstance(node, n.Name)}
    if any(keys.isdisjoint(link.field for link in links) for pair in clause.join_keys for links in pair):
        yield "a field that was named, and not used"


def _contradictions(table: n.Pipeline) -> Iterator[str]:
    tests = [step.condition for step in table.steps if isinstance(step, n.Filter)]
    if any(negated(test) in tests for test in tests):
        yield "a condition and its negation"
    sides = [side for test in tests if (side := equated(test))]
    if any(a[0] == b[0] and not {*a[1]} & {*b[1]} for at, a in enumerate(sides) for b in sides[:at]):
        yield "two values of one field"


def _idle_measures(scene: Scene, table: n.Pipeline) -> Iterator[str]:
    parts = [*n.walk(table, into_tables=False, into_related=False)]
    layer = scene.layer_of(table)
    if (
        layer
        and layer.shapes.kind == Kind.POINT
        and {*SIZES} & {*parts}
        and not any(isinstance(step, _RESHAPING) for step in table.steps)
    ):
        yield "the size of a point"
    if (
        layer
        and layer.shapes.kind == Kind.POINT
        and any(isinstance(part, n.Related) and part.kind == "inside" for part in n.walk(table, into_tables=False))
        and not any(isinstance(step, _RESHAPING) for step in table.steps)
    ):
        yield "what is inside a point"
    naming = tuple(step for step in table.steps if isinstance(step, n.Named | n.Rows))
    is_particular = naming or any(scope.name in ("answer", "selection") for scope in table.source.scopes)
    if is_particular and any(
        n.Pipeline(table.source, naming) in tables_in(part) for part in parts if is_call(part, "distance")
    ):
        yield "the distance from something to itself"
