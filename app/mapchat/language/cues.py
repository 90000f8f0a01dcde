"""Features that pair how a question is worded with what its plan does. Their weights are learned, and start at zero.

They know only the grammar's own words and the kinds of step in a plan, and nothing of any data.
"""

from itertools import pairwise

from mapchat.language.clause import Clause
from mapchat.language.lexicon import lexicon
from mapchat.language.linking.lattice import Lattice, links_of, words_in
from mapchat.language.scene import Scene
from mapchat.language.scoring import Feature, Features, features, weights
from mapchat.language.trees import COUNT, all_tables, fields_in, relation_in, statistic, tables_in
from mapchat.plan import nodes as n

_PICKING = (n.Filter, n.Named, n.Rows, n.Show, n.Join, n.Sort, n.Clip, n.Erase)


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
    found += [f"has {getattr(it, 'function', getattr(it, 'kind', type(it).__name__))}" for it in n.walk(plan)]
    found += _oddities(scene, plan)
    if scene.previous and (last := scene.previous.plan):
        how = "those" if any(scope.name == "answer" for scope in plan.source.scopes) else way
        size = f"{min(len(words) // 2, 5)} {'same' if plan.source.origin == last.source.origin else 'other'}"
        found += [f"{how} after: {each}" for each in (*wording, size, f"{_form_of(last)} => {form}")]
    return features(*dict.fromkeys(found), (Feature("words", len(words) / 10),))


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
