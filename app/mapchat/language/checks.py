"""What makes a plan no reading of a question, or an unlikely one, whatever the grammar allows."""

import re
from collections.abc import Callable
from itertools import combinations, pairwise

from mapchat.geo.shapes import Kind
from mapchat.geo.text import singular
from mapchat.language import meaning as m
from mapchat.language.binding.conditions import leave_no_room
from mapchat.language.binding.limits import is_plain_time
from mapchat.language.binding.sets import is_named
from mapchat.language.chart import Edge
from mapchat.language.clause import Clause
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.lattice import DATA, GUESSES, Lattice, links_of, positions, repeated_in, sureness
from mapchat.language.linking.schema_words import holds_times, is_listed, is_money, names_people, words_in_name
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scene import Scene
from mapchat.language.scoring import Features
from mapchat.language.search import charge, given, require, was_charged
from mapchat.language.trees import (
    SIZES,
    VIEW,
    all_tables,
    are_same_rows,
    conditions_of,
    equated,
    fields_in,
    negated,
    own_parts,
    relation_in,
    statistic,
    tables_in,
)
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.subject import Subject, summaries
from mapchat.project.map_layer import MapLayer

_REFERENTS = ("answer", "selection", "pin")
_RESHAPING = (n.Buffer, n.Dissolve, n.Intersect, n.Bins)


def check_tables(scene: Scene, plan: n.Pipeline, is_both: bool) -> None:
    for table in all_tables(plan):
        _check_table(scene, table, is_both)


def check_reading(
    scene: Scene, lattice: Lattice, run: list[Edge], own: Features, clause: Clause, plan: n.Pipeline, is_edit: bool
) -> None:
    """`run` has the clause's parts, and `own` their features."""
    _check_kind_of_answer(clause, plan)
    _charge_looseness(lattice, run, clause)
    is_one_figure = any(isinstance(step, n.Aggregate) and len(step.figures) == 1 for step in plan.steps)
    is_divided = clause.groupings or ((clause.measures or clause.stats) and summaries(plan) and not is_one_figure)
    charge("part.unused", clause.says("breakdown") and not is_divided)
    is_linking = tables_in(plan) or clause.groupings or (clause.measures and "do" in clause.said)
    is_linking = is_linking and not (clause.opens("who") and clause.measures)
    require(
        is_linking or not any(each.name.startswith(("skip.gap", "skip.verb")) for each in own)
    )  # a verb needs two things
    charge("part.other_head", not is_edit and _misses_head(scene, lattice, plan, "each" in clause.said))
    is_placeless = (layer := scene.layer_of(plan)) and layer.data.is_table and not any(map(_reports, plan.steps))
    require(not (is_placeless and lattice.tokens[0].words == ("where",)))
    require(not _only_repeats_the_answer(lattice, own, plan))
    charge("rule.rare", 2 * _dates_by_birth(scene, plan))
    names = {part.name.rpartition(".")[2] for part in n.walk(plan) if isinstance(part, n.Name)}
    prices = (column.name for layer in scene.vocabularies for column in layer.figures if is_money(column))
    require(not clause.says("money") or not names.isdisjoint(prices))
    require(not (is_edit and (_leans_on_itself(scene, plan) or _drops_a_condition(scene, plan))))
    skipped = {each.about.text.lower() for each in own if each.name.startswith("skip.soft")}
    require(not ("other" in skipped and not plan.steps and scene.previous))  # "the other lines" are not all of them
    has_a_verb = any(each.name.startswith(("skip.gap", "skip.verb")) for each in own)
    require(not (has_a_verb and m.TIME in clause.asked and not _tells_a_plain_time(scene, plan)))
    require(is_edit or not _drops_a_pronoun(scene, lattice, own, plan))
    is_about_one = {*clause.order} <= {"Measure", "Set", "Of", "mark"} and not any(
        it.rank or it.is_described for it in clause.sets
    )
    require(
        not (clause.opens("who") and is_about_one and clause.measures and layer)
        or _names_someone(scene, given(layer), plan)
    )
    require(not (clause.opens("who") and scene.previous and plan == scene.previous.plan))
    charge("edit.unlike", 3 * (is_edit and _keeps_the_end_it_replaces(scene, clause, plan)))
    charge("edit.unlike", 2 * (is_edit and _uses_a_new_layer(scene, plan)))
    require(not (is_edit and _changes_nothing(scene, lattice, own, plan)))
    old = scene.previous.plan if scene.previous and (clause.says("drop", "any") or clause.replaced) else None
    require(not (is_edit and old and clause.says("drop") and _has_a_new_number(lattice, old)))
    require(not (is_edit and not clause.groupings and _averages_subtotals(scene, plan)))
    require(not (clause.opens("not", "without") and _denies_a_part(scene, plan)))
    is_used = traced_in(scene, plan.then(n.Union(old)) if old else plan)
    require(all(map(is_used, repeated_in(own))))
    used = (it for it in lattice.edges if it.category not in (*DATA, *GUESSES) or any(map(is_used, links_of(it))))
    verbs = {each.about for each in own if each.name.startswith(("skip.gap", "skip.verb"))}
    figures = (it for it in lattice.sure(0.8, "field") if lattice.tokens[it.start] in verbs and it.stop - it.start == 1)
    charge("part.lost", any(is_money(links_of(it)[0].column) and not any(map(is_used, links_of(it))) for it in figures))
    deeds = (it for it in lattice.sure(0.8, "field") if it.start == 1 and "verb" in lattice.categories(1))
    is_unsaid = any(  # a year of building does not say who built it
        is_listed(link.field, "beginnings") and not link.layer.data.is_table and not any(map(is_used, links_of(it)))
        for it in deeds
        for link in links_of(it)[:1]
    )
    require(not (clause.opens("who") and is_unsaid))
    charge("part.lost", len(positions(lattice.sure(0.95, "field", "value", "name")) - positions(used)))


def _only_repeats_the_answer(lattice: Lattice, own: Features, plan: n.Pipeline) -> bool:
    """Whether it gives back the features that were spoken of, and passes over what is asked: "what are they paid?"."""
    is_those = not plan.steps and any(scope.name == "answer" for scope in plan.source.scopes)
    is_named = len(plan.steps) == 1 and isinstance(plan.steps[0], n.Named | n.Rows) and "wh" in lattice.opening
    verbs = [each.about for each in own if each.name.startswith(("skip.soft", "skip.gap", "skip.related", "skip.verb"))]
    verbs += [each.about for each in own if each.name.startswith(("skip.by", "skip.for")) and is_named]
    asking = (
        each for each in verbs if each is not lattice.tokens[0] and not lexicon().has("placed", each.text.lower())
    )
    is_asked = is_named and lattice.tokens[0].words in (("what",), ("who",))
    return bool(is_those or is_named) and any(is_asked or each.start > _first_noun(lattice) for each in asking)


def _first_noun(lattice: Lattice) -> int:
    starts = (lattice.tokens[edge.start].start for edge in lattice.edges if edge.category in ("pronoun", "name"))
    return min(starts, default=lattice.tokens[-1].end)


def _drops_a_condition(scene: Scene, plan: n.Pipeline) -> bool:
    """Whether an edit that only adds or reports has lost a value that the last question picked by."""
    if was_charged("edit.change", "edit.subject", "edit.target", "edit.reported", "edit.asked"):
        return False
    old = given(given(scene.previous).plan)
    tests = (test for table in all_tables(old) for test in conditions_of(table.steps))
    return not {part for test in tests for part in n.walk(test) if isinstance(part, n.Literal)} <= {*n.walk(plan)}


def _changes_nothing(scene: Scene, lattice: Lattice, own: Features, plan: n.Pipeline) -> bool:
    """Whether it would give the last answer again, though its words correct it or were set aside."""
    last = given(scene.previous)
    is_correction = lattice.tokens[0].words == ("no",) or any(each.name.startswith("skip.aside") for each in own)
    return is_correction and plan == last.plan and last.view == scene.snapshot.view


def _averages_subtotals(scene: Scene, plan: n.Pipeline) -> bool:
    """Whether a total that was added up in two steps has had only its outer step turned into an average."""

    def of_totals(table: n.Pipeline, *names: str) -> set[n.Expression]:
        outer = (found.arguments[-1] for part in n.walk(table) if (found := is_call(part, *names)))
        return {each for each in outer if is_call(each, "sum")}

    old = scene.previous.plan if scene.previous else None
    return bool(old and of_totals(old, "sum") & of_totals(plan, "mean", "median"))


def _tells_a_plain_time(scene: Scene, plan: n.Pipeline) -> bool:
    """Unlike BIRTH_YEAR, such a field can answer "when" whatever the verb."""
    layer = scene.own(plan)
    return all(is_plain_time(layer, name) for step in plan.steps[-1:] for name in fields_in(step))


def _dates_by_birth(scene: Scene, plan: n.Pipeline) -> bool:
    """Whether a bare year is taken for when the features began, though their figures come from dated rows."""
    layer, tested = scene.layer_of(plan), {name for test in conditions_of(plan.steps) for name in fields_in(test)}
    own = [layer.columns[name] for name in tested & layer.columns.keys()] if layer else []
    if not any(
        holds_times(each) and each not in scene.mentioned and is_listed(each.name, "beginnings") for each in own
    ):
        return False
    others = {scene.layer_of(table) for table in all_tables(plan)} - {layer}
    return any(
        holds_times(column) for each in others if each and each.data.is_table for column in each.columns.values()
    )


def _leans_on_itself(scene: Scene, plan: n.Pipeline) -> bool:
    """Whether an edit newly relates a question's features to those that it found, as "its neighbours" would."""
    old = all_tables(scene.previous.plan) if scene.previous and scene.previous.plan else []
    return any(
        scene.layer_of(table) is scene.layer_of(plan) and table not in old
        for table in tables_in(plan)
        if any(scope.name == "answer" for scope in table.source.scopes)
    )


def _keeps_the_end_it_replaces(scene: Scene, clause: Clause, plan: n.Pipeline) -> bool:
    """After "from A to B", "and to C?" is about A and C. The subject of such a plan is B, and A is its table."""
    old = scene.previous and scene.previous.plan
    if not (old and scene.measured_to and Subject.of(old).name and Subject.of(scene.measured_to[0]).name):
        return False
    ends = {"to": old, "from": scene.measured_to[0]}
    replaced = [Subject.of(table).name for word, table in ends.items() if word in clause.said]
    return len(replaced) == 1 and replaced[0] in {Subject.of(table).name for table in all_tables(plan)}


def _denies_a_part(scene: Scene, plan: n.Pipeline) -> bool:
    """Whether one condition is turned round beside another change. "Without the cafes near a park" denies both."""
    before = {*conditions_of(scene.previous.plan.steps)} if scene.previous and scene.previous.plan else set()
    added = {*conditions_of(plan.steps)} - before
    return len(added) > 1 and not before.isdisjoint(map(negated, added))


def _has_a_new_number(lattice: Lattice, plan: n.Pipeline) -> bool:
    """With a number of its own, "drop those over 20" leaves features out, and forgets no condition."""
    texts = (str(getattr(part, name, "")) for part in n.walk(plan) for name in ("value", "amount", "name"))
    known = {float(each) for text in texts for each in re.findall(r"\d+(?:\.\d+)?", text)}
    written = (each for each in lattice.tokens if "number" in each.tags and each.text[0].isdigit())
    return any(abs(each.tags["number"]) not in known for each in written)


def _drops_a_pronoun(scene: Scene, lattice: Lattice, own: Features, plan: n.Pipeline) -> bool:
    """Whether "it", "them" or "there" was passed over in a conversation, and the plan starts afresh."""
    if not scene.turns or scene.said or any(getattr(part, "name", "") in _REFERENTS for part in n.walk(plan)):
        return False
    skipped, said = {each.name.removesuffix(".within") for each in own}, {edge.category for edge in lattice.edges}
    is_empty = lattice.trips or said & {"how_far", "takes"}  # as the "it" of "how long does it take"
    return bool(
        (skipped & {"skip.it", "skip.each_of_them"} and "it" in said and not is_empty)
        or ("skip.there" in skipped and "there" in said and "relative" not in said)  # not "towns that have shops there"
        or any(
            it.category == "stat" and lattice.tokens[it.stop - 1].words == ("them",) and not plan.steps[:-1]
            for it in lattice.edges
        )
        or ("skip.own" in skipped and not plan.steps)
    )


def _uses_a_new_layer(scene: Scene, plan: n.Pipeline) -> bool:
    """A question about the layer that the last answer made is no change to that answer."""
    made = {action.layer for turn in scene.turns[-1:] for action in turn.answer.actions if action.type == "add_layer"}
    return bool(made) and any(layer and layer.name in made for layer in map(scene.layer_of, all_tables(plan)))


def traced_in(scene: Scene, plan: n.Pipeline) -> Callable[[Link], bool]:
    """Tells whether a layer, a field, a value or a feature leaves a trace in the plan."""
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
    return is_used


def _check_table(scene: Scene, table: n.Pipeline, is_both: bool) -> None:
    """No two conditions contradict each other, a point has no size, and nothing is measured to itself."""
    tests, layer = conditions_of(table.steps), scene.layer_of(table)
    require(not any(negated(test) in tests or tests.count(test) > 1 for test in tests))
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
    require(not any(scene.layer_of(step.polygons) is layer for step in table.steps if isinstance(step, n.GroupInside)))
    united = [scene.layer_of(step.table) for step in table.steps if isinstance(step, n.Union)]
    ranked_by = {name for step in table.steps if isinstance(step, n.Sort) for name in fields_in(step)}
    require(not layer or all(ranked_by & layer.columns.keys() <= each.columns.keys() for each in united if each))
    for sort, take in pairwise(table.steps):
        require(not (isinstance(sort, n.Sort) and sort.keys[0].value in getattr(take, "per", ())))
    if layer and layer.shapes.kind == Kind.POINT and not any(isinstance(step, _RESHAPING) for step in table.steps):
        require(
            {*SIZES}.isdisjoint(parts)
            and not any(getattr(part, "kind", "") == "inside" for part in n.walk(table, into_tables=False))
        )
    tested = [related for related in map(relation_in, tests) if related and related.table.steps]
    counted = [related_of(part) for part in n.walk(table, into_tables=False) if statistic(part)]
    charge(  # it picks by some rows, and then takes a figure of others too
        "rule.rare",
        any(b and are_same_rows(a, b) and not {*a.table.steps} <= {*b.table.steps} for a in tested for b in counted),
    )
    middles = (inner for outer in tables_in(table) for inner in tables_in(outer) if tables_in(inner))
    charge("rule.rare", any(scene.layer_of(each) is layer and not is_named(each) for each in middles))  # there and back
    naming = tuple(step for step in table.steps if isinstance(step, n.Named | n.Rows))
    labels = {value for subject, values in sides if is_call(subject, "label") for value in values}
    require(not labels or all(n.Literal(step.name) in labels for step in naming if isinstance(step, n.Named)))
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
    is_named_one = any(isinstance(step, n.Named) for step in plan.steps) and not any(map(_reports, plan.steps))
    is_related = any((it := relation_in(test)) and not it.table.steps for test in conditions_of(plan.steps))
    require(not (is_named_one and is_related) or clause.opens("is", "do", "have"))  # which would only give it back
    is_how_much = clause.says("how_much") and not (clause.says("count", "percent") or clause.wholes or clause.rates)
    require(
        not (
            is_how_much
            and "change" not in clause.said
            and any(is_call(part, "count") for part in parts)
            and not any(is_call(part, "/", "percent", "share_of") for part in parts)
        )
    )
    is_figure = any(isinstance(step, n.Aggregate) for step in plan.steps) and "and" not in clause.said
    require(not (clause.opens("who") and is_figure and not clause.says("count")))
    sizes = {each.size for each in clause.sets if each.rank and not each.is_referent} - {None}
    require(sizes <= {getattr(part, "count", None) for part in parts})
    is_whose = clause.opens("with")
    require(is_whose or not (clause.opens("who") and clause.order[0] == "Cond"))  # its verb says what is asked for
    require(
        not any(is_call(part, "share") for part in parts)
        or not any(isinstance(step, n.Aggregate) for step in plan.steps)
    )
    require(not (clause.says("compare") and Subject.of(plan).name and not any(map(_reports, plan.steps))))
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
            is_call(found.arguments[-1], "day", "month", "weekday")
            for part in parts
            if (found := is_call(part, "mean", "sum", "median"))
        )
    )
    means = [found.arguments[-1] for part in parts if (found := is_call(part, "mean", "median", "sum"))]
    require(not any(is_call(each, "mean", "median") for each in means))  # which would weigh the rows unequally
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
        is_split = any(edge.start < a.stop == b.start < edge.stop for edge in lattice.sure(0.84, "field"))
        charge("part.unjoined", is_split and a.category in ("Set", "Rank") and b.category == "Measure")
        is_one_name = (a.category, a.stop) == ("Grouping", b.start) and isinstance(a.value, m.Things)
        charge(
            "part.unjoined", is_one_name and isinstance(b.value, m.Field) and not m.is_numeric(b.value)
        )  # "each book genre"
        is_counted = b.category in ("Measure", "Of") and "number" in lattice.categories(b.start - 1)
        charge(
            "part.unjoined", is_counted or ({a.category, b.category} <= {"Measure", "Of", "Figure"} and not is_joined)
        )
    for edge in (each for each in run if each.category == "Grouping" and isinstance(each.value, m.Things)):
        word, last = (" ".join(lattice.tokens[at].words) for at in (edge.start, edge.stop - 1))
        is_agent = word == "by" and singular(last) != last and "verb" in lattice.categories(edge.start - 1)
        charge("rule.rare", is_agent)  # "sold by bakers", unlike "sold by town"
    charge("part.run_on", run and any(token.text in ".?!" for token in lattice.tokens[run[0].stop : run[-1].start]))
    first = next((edge for edge in run if edge.category in ("Set", "Cond")), None)
    is_late = first and first.category == "Cond" and clause.sets and "comma" not in lattice.categories(first.stop)
    is_split = (
        "count" in clause.order[1:-1]
        and (clause.order[0], clause.order[-1]) == ("Set", "Cond")
        and not clause.said & {"comma"}
    )
    charge("part.inverted", is_late or (is_split and "stop" not in lattice.categories(run[0].stop)))


def _reports(step: n.Step) -> bool:
    return isinstance(step, n.Select | n.Derive | n.Summary | n.Distinct)


def _is_a_figure(edge: Edge) -> bool:
    """Whether it surely names a field, and not just one that names or numbers features."""
    link = links_of(edge)[0]
    is_sure = edge.category == "field" and link.score > 0.9
    return is_sure and not (link.column.is_identifier or link.column is link.layer.data.label_column)


def _names_someone(scene: Scene, layer: MapLayer, plan: n.Pipeline) -> bool:
    """Whether it shows any text, or lists features that have names and were not just spoken of."""
    shown = [layer.columns.get(name) for step in plan.steps if _reports(step) for name in fields_in(step)]
    is_known = (shown or not (plan.steps or layer.data.is_table)) and (
        scene.said or plan.source.scopes[:1] not in ((), (VIEW,))
    )
    if not (shown or names_people(layer.name)) and any(names_people(each.name) for each in scene.vocabularies):
        return False
    columns = [*shown, *filter(None, [layer.data.label_column] * (not is_known))]
    columns = shown or columns
    return any(column is None or not (column.is_identifier or column.holds_figures) for column in columns)


def _is_counted(plan: n.Pipeline, noun: Edge) -> bool:
    """Whether it counts its features, or totals a field that the same noun names."""
    sums = [part for step in summaries(plan) for part in own_parts(step) if statistic(part)]
    said = {singular(word) for word in links_of(noun)[0].said}
    return bool(summaries(plan)) and not (
        sums
        and all(
            is_call(each, "sum")
            and (names := fields_in(each))
            and not any(said & words_in_name(name) for name in names)
            for each in sums
        )
    )


def _misses_head(scene: Scene, lattice: Lattice, plan: n.Pipeline, is_grouped: bool) -> bool:
    """Whether "which" or "how many" asks for one layer's features, and the plan gives another's or a figure."""
    asks = {
        edge.stop + ("distinct" in lattice.categories(edge.stop)): edge.category
        for edge in lattice.edges
        if edge.category in ("count", "which" * (not is_grouped)) and edge.start < 2
    }
    if "who" in lattice.opening and (layer := scene.layer_of(plan)) and not summaries(plan):
        return not _names_someone(scene, layer, plan)
    if (
        lattice.tokens[0].words == ("what",)
        and lattice.categories(1) & {"do", "have"}
        and "it" in lattice.categories(2)
    ):
        is_itself = any(scope.name == "answer" for scope in plan.source.scopes)  # "what does it sell?"
        return is_itself and not any(map(_reports, plan.steps))
    is_of_those = any(
        edge.category == "among" and edge.start == 0 and "pronoun" in lattice.categories(edge.stop)
        for edge in lattice.edges
    )
    if (
        is_of_those
        and not is_grouped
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
        key=lambda edge: (edge.stop, 0.07 * _is_a_figure(edge) + sureness(edge)),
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
            *[plan]
            * bool(
                _is_counted(plan, head)
                or (summaries(plan) and "field" in lattice.categories(head.stop))
                or not any(map(_reports, plan.steps))
            ),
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
