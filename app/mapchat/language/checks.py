"""What makes a plan no reading of a question, or an unlikely one, whatever the grammar allows."""

import re
from itertools import combinations, pairwise

from mapchat.geo.shapes import Kind
from mapchat.language import meaning as m
from mapchat.language.binding.conditions import leave_no_room
from mapchat.language.chart import Edge
from mapchat.language.clause import Clause
from mapchat.language.linking.lattice import DATA, Lattice, links_of, positions, sureness
from mapchat.language.linking.schema_words import is_listed
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scene import Scene
from mapchat.language.scoring import Features
from mapchat.language.search import charge, require
from mapchat.language.trees import SIZES, all_tables, conditions_of, equated, negated, own_parts, tables_in
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of

_TURNS_READ = 3
_RESHAPING = (n.Buffer, n.Dissolve, n.Intersect, n.Bins)


def check_reading(
    scene: Scene, lattice: Lattice, run: list[Edge], own: Features, clause: Clause, plan: n.Pipeline, is_edit: bool
) -> None:
    """`run` has the clause's parts, and `own` their features."""
    for table in all_tables(plan):
        _check_table(scene, table, "both" in clause.said)
    _check_kind_of_answer(clause, plan)
    _charge_looseness(lattice, run, clause)
    require(tables_in(plan) or not any(each.name.startswith("skip.gap") for each in own))  # a verb needs a relation
    charge("part.other_head", not (is_edit or "each" in clause.said) and _misses_head(scene, lattice, plan))
    charge("edit.unlike", is_edit and _keeps_the_end_it_replaces(scene, plan))
    charge("edit.unlike", 2 * (is_edit and _uses_a_new_layer(scene, plan)))
    charge("part.lost", not (clause.says("drop", "any") or clause.replaced) and _lost_words(scene, lattice, plan))


def _keeps_the_end_it_replaces(scene: Scene, plan: n.Pipeline) -> bool:
    """After "from A to B", "and to C?" is about A and C."""
    if not scene.measured_to or not (said := re.search(r"(?i)\b(from|to)\b", scene.question)):
        return False
    earlier = " ".join(turn.question for turn in scene.turns[-_TURNS_READ:]).replace("->", " to ")
    kept = {
        part.name
        for part in n.walk(plan)
        if isinstance(part, n.Named) and part.name.lower() not in scene.question.lower()
    }
    return any(re.search(rf"(?i)\b{said[1]}\s+(the )?{re.escape(name)}", earlier) for name in kept)


def _uses_a_new_layer(scene: Scene, plan: n.Pipeline) -> bool:
    """A question about the layer that the last answer made is no change to that answer."""
    made = {action.layer for turn in scene.turns[-1:] for action in turn.answer.actions if action.type == "add_layer"}
    return bool(made) and any(layer and layer.name in made for layer in map(scene.layer_of, all_tables(plan)))


def _lost_words(scene: Scene, lattice: Lattice, plan: n.Pipeline) -> int:
    """How many words surely name a field, a value or a feature, and leave no trace in the plan."""
    parts = [part for part in n.walk(plan) if not isinstance(part, n.Origin)]
    layers = {scene.layer_of(table) for table in all_tables(plan)}
    texts = {getattr(part, name, None) for part in parts for name in ("name", "title")}
    texts |= {part.value for part in parts if isinstance(part, n.Literal)}
    texts |= {text.rpartition(".")[2] for text in texts if isinstance(text, str)}

    def is_used(link: Link) -> bool:
        if plan.steps and not link.field and link.namesake:
            return link.namesake in texts
        is_shown = (
            not link.values and link.layer in layers and (not link.field or link.column is link.layer.data.label_column)
        )
        return is_shown or not texts.isdisjoint(
            (*link.values, link.label or None) if link.values else (link.field or None,)
        )

    texts.discard(None)
    used = [
        edge
        for edge in lattice.edges
        if edge.category not in (*DATA, "word", "novel", "verb", "gap", "code") or any(map(is_used, links_of(edge)))
    ]
    return len(positions(lattice.sure(0.95, "field", "value", "name")) - positions(used))


def _check_table(scene: Scene, table: n.Pipeline, is_both: bool) -> None:
    """No two conditions contradict each other, a point has no size, and nothing is measured to itself."""
    tests, layer = conditions_of(table.steps), scene.layer_of(table)
    require(not any(negated(test) in tests for test in tests))
    require(not any(leave_no_room([*pair]) for pair in combinations(tests, 2)))
    sides = [side for test in tests if (side := equated(test))]
    has_lists = {n.Name(each.name) for each in layer.columns.values() if each.has_lists} if layer and is_both else ()
    require(
        not any(
            a[0] == b[0] and a[0] not in has_lists and not {*a[1]} & {*b[1]}
            for at, a in enumerate(sides)
            for b in sides[:at]
        )
    )
    parts = [part for step in table.steps for part in own_parts(step)]
    if layer and layer.shapes.kind == Kind.POINT and not any(isinstance(step, _RESHAPING) for step in table.steps):
        require(
            {*SIZES}.isdisjoint(parts)
            and not any(getattr(part, "kind", "") == "inside" for part in n.walk(table, into_tables=False))
        )
    naming = tuple(step for step in table.steps if isinstance(step, n.Named | n.Rows))
    if naming or any(scope.name in ("answer", "selection") for scope in table.source.scopes):
        require(
            not any(n.Pipeline(table.source, naming) in tables_in(part) for part in parts if is_call(part, "distance"))
        )


def _check_kind_of_answer(clause: Clause, plan: n.Pipeline) -> None:
    parts = [*n.walk(plan)]
    names = {part.name.rpartition(".")[2] for part in parts if isinstance(part, n.Name)}
    if clause.opens("count"):
        require(clause.reports or clause.contrasts or clause.command or clause.ranks)
        require(
            not (clause.order[:2] == ("count", "Cond") and isinstance(clause.conditions[0], m.Compare) and clause.sets)
        )
    require(not (clause.opens("who") and clause.order[0] == "Cond"))  # its verb says what is asked for
    require(
        not any(is_call(part, "share") for part in parts)
        or not any(isinstance(step, n.Aggregate) for step in plan.steps)
    )
    if clause.says("percent"):
        is_share = any(
            isinstance(part, n.Share) or is_call(part, "percent", "share", "share_of", "coverage", "percent_change")
            for part in parts
        )
        require(is_share or any(is_listed(name, "intensive") for name in names))
    require(
        not (
            clause.says("compare")
            and any(len(step.figures) == 1 for step in plan.steps if isinstance(step, n.Aggregate))
        )
    )
    require(
        not any(
            is_call(found.arguments[0], "day", "month", "weekday")
            for part in parts
            if (found := is_call(part, "mean", "sum", "median"))
        )
    )
    groups = [key.value for step in plan.steps if isinstance(step, n.Group) for key in step.keys]
    require(
        not any(
            each.is_counted and n.Name(each.links[0].field) in groups
            for each in clause.measures
            if isinstance(each, m.Field)
        )
    )
    require(all(any(link.field in names for link in links) for pair in clause.join_keys for links in pair))
    require(
        not any(is_call(part, "previous", "running_sum") for part in parts)
        or any(isinstance(each, n.Call) for each in groups)
    )


def _charge_looseness(lattice: Lattice, run: list[Edge], clause: Clause) -> None:
    """For parts that stand together for no reason. A subject cannot go on from the far end of a relation."""
    is_open = False
    for a, b in pairwise(run):
        is_open = a.stop == b.start and a.category == "Cond" and (is_open or isinstance(a.value, m.Relation))
        require(not (is_open and b.category == "Set"))
        is_joined = any(
            lattice.categories(at) & {"and", "comma", "with", "stop", "in"} for at in range(a.stop, b.start)
        )
        is_counted = b.category in ("Measure", "Of") and "number" in lattice.categories(b.start - 1)
        charge(
            "part.unjoined", is_counted or ({a.category, b.category} <= {"Measure", "Of", "Figure"} and not is_joined)
        )
    charge("part.run_on", run and any(token.text in ".?!" for token in lattice.tokens[run[0].stop : run[-1].start]))
    first = next((edge for edge in run if edge.category in ("Set", "Cond")), None)
    is_late = first and first.category == "Cond" and clause.sets and "comma" not in lattice.categories(first.stop)
    is_split = (
        "count" in clause.order[1:-1]
        and (clause.order[0], clause.order[-1]) == ("Set", "Cond")
        and not clause.said & {"comma"}
    )
    charge("part.inverted", is_late or (is_split and "stop" not in lattice.categories(run[0].stop)))
    charge("part.unused", clause.says("breakdown") and not (clause.groupings or clause.measures or clause.stats))


def _misses_head(scene: Scene, lattice: Lattice, plan: n.Pipeline) -> bool:
    """Whether "which" or "how many" asks for one layer's features, and the plan gives another's or a figure."""
    asks = {
        edge.stop: edge.category for edge in lattice.edges if edge.category in ("which", "count") and edge.start < 2
    }
    is_of_those = any(
        edge.category == "among" and edge.start == 0 and "pronoun" in lattice.categories(edge.stop)
        for edge in lattice.edges
    )
    if (
        is_of_those
        and lattice.tokens[0].words == ("which",)
        and scene.earlier
        and not any(edge.category == "layer" and edge.start == 3 for edge in lattice.edges)
    ):
        return scene.layer_of(plan) not in [
            None,
            *(part.layer for each in scene.earlier[:2] for part in each.things.parts),
        ] and not any(isinstance(step, n.GroupInside) for step in plan.steps)
    heads = [edge for edge in lattice.edges if edge.start in asks and edge.category in DATA]
    head = max(
        heads,
        key=lambda edge: (edge.stop, 0.07 * (edge.category == "field" and sureness(edge) > 0.9) + sureness(edge)),
        default=None,
    )
    if head is None or head.category != "layer" or sureness(head) < 0.83 or not isinstance(head.value, tuple):
        return False
    if "verb" not in lattice.categories(head.stop) and any(
        edge.start == head.stop and edge.category in (*DATA, "kind") for edge in lattice.edges
    ):
        return False
    if asks[head.start] == "count":
        counted = [
            plan,
            *(
                related.table
                for part in n.walk(plan, into_tables=False)
                if (related := related_of(is_call(part, "count", "count_distinct", "sum")))
            ),
        ]
        is_listing = plan.source.origin.name == "view" or any(is_call(part, "count_distinct") for part in n.walk(plan))
        return not is_listing and {link.layer for link in head.value}.isdisjoint(map(scene.layer_of, counted))
    tables = (plan, *(step.polygons for step in plan.steps if isinstance(step, n.GroupInside)))
    return any(isinstance(step, n.Aggregate) for step in plan.steps) or (
        head.value[0].layer not in map(scene.layer_of, tables)
        and not any(
            link.layer in map(scene.layer_of, tables) for link in head.value if link.score >= head.value[0].score - 0.05
        )
    )
