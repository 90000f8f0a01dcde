"""Features that pair how a question is worded with what its plan does. Their weights are learned, and start at zero.

They know only the grammar's own words and the kinds of step in a plan, and nothing of any data.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from mapchat.geo.column import Column
from mapchat.language.binding.values import kind_of
from mapchat.language.chart import Edge
from mapchat.language.checks.candidate import traced_in
from mapchat.language.clause import Clause
from mapchat.language.lexicon import lexicon, read_words
from mapchat.language.linking.lattice import DATA, GUESSES, Lattice, links_of, positions, sureness, words_in
from mapchat.language.linking.schema_words import is_flag, is_key, is_money
from mapchat.language.linking.tokens import Token
from mapchat.language.scene import Scene
from mapchat.language.scoring import Feature, Features, features, weights
from mapchat.language.trees import COUNT, all_tables, fields_in, relation_in, statistic, tables_in
from mapchat.plan import nodes as n

_PICKING = (n.Filter, n.Named, n.Rows, n.Show, n.Join, n.Sort, n.Clip, n.Erase)
# For each thing that a plan can do: the categories of word that ask for it, and the parts of a plan that do it.
_TRACES = {
    name: (set(each["words"].split()), set(each["parts"].split(", "))) for name, each in read_words("traces").items()
}


def cues(scene: Scene, lattice: Lattice, clause: Clause, own: Features, plan: n.Pipeline, is_edit: bool) -> Features:
    """`own` are the features that the reading has so far."""
    form, way, words = _form_of(plan), "edit" if is_edit else "fresh", words_in(lattice.tokens)
    taken = {each.name for each in own if each.name in weights()} - {"note"}
    openings = [" ".join(words[:size]) for size in (1, 2) if lexicon().grammar_words.issuperset(words[:size])]
    taken |= {f"{it.category} {'many' if links_of(it)[0].is_plural else 'one'}" for it in lattice.sure(0.84)[:3]}
    wording = [*taken, *clause.said, *clause.order, *(f"^{each}" for each in clause.opening), *map(repr, openings), ""]
    found = [f"{each} => {form}" for each in wording]
    found += [f"{way}: {each}" for each in (*map(" ".join, pairwise(("^", *clause.order, "$"))), *clause.marks)]
    found += [f"{way}: [{' '.join(clause.order)}]", f"tables: {len(all_tables(plan))}"]
    found += [f"has {_kind_of(it)}" for it in n.walk(plan)]
    found += [*_oddities(scene, plan), *(f"{way}: {each}" for each in _mismatches(scene, lattice, plan, is_edit))]
    found += [*_passed_over(own), *_uses_of_fields(scene, lattice, plan)]
    found += [f"{each}$" for each in lattice.categories(lattice.end_of_words - 1)]
    if scene.previous and (last := scene.previous.plan):
        how = "those" if any(scope.name == "answer" for scope in plan.source.scopes) else way
        size = f"{min(len(words) // 2, 5)} {'same' if plan.source.origin == last.source.origin else 'other'}"
        found += [f"{how} after: {each}" for each in (*wording, size, f"{_form_of(last)} => {form}")]
    return features(*dict.fromkeys(found), (Feature("words", len(words) / 10),))


def _mismatches(scene: Scene, lattice: Lattice, plan: n.Pipeline, is_edit: bool) -> Iterator[str]:
    """Each kind of word that leaves no trace in the plan, and each part of the plan that no such word asks for."""
    last = scene.previous.plan if is_edit and scene.previous else None
    old = Counter(map(_kind_of, n.walk(last))) if last else Counter()
    has = {kind for kind, count in Counter(map(_kind_of, n.walk(plan))).items() if count != old[kind]}
    named = positions(lattice.sure(0.95))
    said = {_category_of(edge) for edge in lattice.edges if edge.start not in named or edge.category in DATA}
    for name, (words, traces) in _TRACES.items():
        if bool(said & words) != bool(has & traces):
            yield f"{name} {'unasked' if has & traces else 'untraced'}"
    is_used = traced_in(scene, plan)
    used = positions(edge for edge in lattice.edges if any(map(is_used, links_of(edge))))
    for edge in (each for each in lattice.sure(0.7) if not used.issuperset(range(each.start, each.stop))):
        is_grammar = not lattice.categories(edge.start).issubset((*DATA, *GUESSES))
        yield f"{edge.category} from {0.95 if sureness(edge) >= 0.95 else 0.7}{', or grammar,' * is_grammar} untraced"


def _passed_over(own: Features) -> Iterator[str]:
    """Which of the grammar's own words were."""
    for name, _, about in own:
        if name.startswith("skip.") and isinstance(about, Token) and about.text.lower() in lexicon().grammar_words:
            yield f"passed over '{about.text.lower()}'"


def _uses_of_fields(scene: Scene, lattice: Lattice, plan: n.Pipeline) -> Iterator[str]:
    """What is done with each kind of field, and whether any word named it."""
    columns = {
        name: column
        for table in all_tables(plan)
        if (layer := scene.layer_of(table))
        for name, column in layer.columns.items()
    }
    spans = [links_of(edge) for edge in lattice.sure(0.65, "field") if links_of(edge)[0].column in scene.mentioned]
    named = {
        it.column for best, *rest in spans for it in (best, *rest) if (it.layer, it.score) == (best.layer, best.score)
    }
    for node in n.walk(plan):
        values = (getattr(each, "value", each) for each in n.children(node) if not isinstance(each, n.Literal))
        for name in (each.name.rpartition(".")[2] for each in values if isinstance(each, n.Name)):
            if (column := columns.get(name)) and not isinstance(node, n.Item | n.SortKey | n.KeyMatch):
                yield f"{_kind_of(node)} of {_kind_of_field(column)}"
                yield f"{_kind_of(node)} of {'a named' if column in named else 'an unnamed'} field"


def _kind_of_field(column: Column) -> str:
    kinds = {
        "key": is_key(column),
        "flag": is_flag(column),
        "money": is_money(column),
        "category": column.is_category and column.numbers is None,
    }
    return next((name for name, is_so in kinds.items() if is_so), kind_of(column))


def _category_of(edge: Edge) -> str:
    return str(edge.value) if edge.category in ("mark", "stat") else edge.category


def _kind_of(node: n.Node) -> str:
    is_no = isinstance(node, n.Literal) and str(node.value).casefold() in ("n", "no", "false", "0")
    return "no" if is_no else str(getattr(node, "function", getattr(node, "kind", type(node).__name__)))


def _oddities(scene: Scene, plan: n.Pipeline) -> list[str]:
    """What a plan seldom has unless it was misread."""
    tests = [found for step in plan.steps if isinstance(step, n.Filter) and (found := relation_in(step.condition))]
    inner = [scene.layer_of(each) for table in tables_in(plan) for each in all_tables(table)[1:]]
    shown = {name for step in plan.steps if isinstance(step, n.Select | n.Derive) for name in fields_in(step)}
    used = {name for step in plan.steps if isinstance(step, n.Filter | n.Sort) for name in fields_in(step)}
    figures = [part for part in n.walk(plan) if statistic(part)]
    oddities = {
        **{f"any at all, {each.kind}": not each.table.steps for each in tests},
        "there and back": scene.layer_of(plan) in inner,
        "shows what it picks by": shown & used,
        "figure of a figure": any(statistic(each) for part in figures for each in n.children(part)),
        f"figures: {min(len(figures), 3)}": True,
    }
    return [name for name, is_so in oddities.items() if is_so]


def _form_of(plan: n.Pipeline) -> str:
    """The kind of answer that it gives, by its last two steps that do more than pick features."""
    steps = [_name_of(step) for step in plan.steps if not isinstance(step, _PICKING)]
    is_named = any(isinstance(step, n.Named | n.Rows) for step in plan.steps)
    return " ".join(steps[-2:]) or ("named" if is_named else "list" if plan.steps else "all")


def _name_of(step: n.Step) -> str:
    match step:
        case n.Take(count):
            return f"Take-{count and min(count, 2)}"
        case n.Aggregate((n.Item(value),)) if value == COUNT:
            return "Count"
        case n.Aggregate(items) | n.Select(items) | n.Group(items):
            return f"{type(step).__name__}-{min(len(items), 2)}"
    return type(step).__name__
