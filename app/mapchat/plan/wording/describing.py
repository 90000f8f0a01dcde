"""Turns a pipeline into Things."""

from mapchat.geo.shapes import Kind
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call, related_of
from mapchat.plan.schema import Schema
from mapchat.plan.subject import Subject, is_view
from mapchat.plan.wording.clauses import clause_of
from mapchat.plan.wording.measures import buffered, covered, defined_in, expanded
from mapchat.plan.wording.names import Noun, kind_noun, layer_noun
from mapchat.plan.wording.things import Clause, Things
from mapchat.plan.wording.voice import Voice, points_at_some
from mapchat.project.map_layer import MapLayer

_HAVE_WORDS = (n.Derive, n.Select, n.Show, n.Sort, n.Filter, n.Named, n.Clip, n.Erase)
_NAMES_LISTED = 4


class Describer(Voice):
    def things(self, table: n.Pipeline) -> Things | None:
        """Words for the other end of a relation. One feature that was selected, shown or ranked gets its name."""
        is_picked = {"answer", "selection"} & {*Subject.of(table).scopes} and not table.steps
        if (is_picked or (table.steps and isinstance(table.steps[-1], n.Take))) and (name := self.name_of(table)):
            return Things(Noun(name, name), name=name)
        return self.subject(table)

    def clause_of(self, condition: n.Expression, rows: Schema) -> Clause:
        return clause_of(self, condition, rows)

    def subject(self, table: n.Pipeline, *, needs_view: bool = True) -> Things | None:
        """Words for the table's features, or None if a step has none. Without `needs_view`, the view goes unsaid."""
        source, subject = table.source, Subject.of(table)
        if len(source.schema.layers) != 1 or not all(map(self._has_words, table.steps)):
            return None
        layer = source.schema.layers[0]
        titles = [
            step.name if isinstance(step, n.Named) else step.title
            for step in table.steps
            if isinstance(step, n.Named | n.Rows)
        ]
        noun, clauses, scene = self._sorted_out(table, layer)
        clauses += [Clause("be", f"called {title}", sets_scene=True) for title in titles]
        is_viewed = needs_view or bool((layer.shapes.kinds == Kind.NONE).any())
        viewed = source.viewed and source.schema.shape is not None and is_viewed and not self.is_all_in_view(table)
        scopes = ["shown earlier"] * ("answer" in subject.scopes)
        scopes += [f"in {'view' if source.viewed == n.Origin('view') else 'the earlier view'}"] * bool(viewed)
        noun = noun.after("selected") if "selection" in subject.scopes else noun
        own = layer_noun(layer)
        is_bare = len(clauses) == 1 and noun == own and not scopes
        places = [
            self.target(options[0]) for options in subject.places if len(options) == 1 and points_at_some(options[0])
        ]
        return Things(
            noun,
            " and ".join(scopes),
            tuple(clauses),
            name=_titled(str(titles[0]), own) if is_bare and titles else "",
            names=tuple(_titled(each, own) for each in _names(layer, scene[0])) if is_bare and scene else (),
            place=places[0] if len(places) == 1 else "",
            scene=None if titles else n.Pipeline(source, tuple(n.Filter(each, schema=source.schema) for each in scene)),
            is_cut=any(isinstance(step, n.Clip | n.Erase) for step in table.steps),
        )

    def _sorted_out(self, table: n.Pipeline, layer: MapLayer) -> tuple[Noun, list[Clause], list[n.Expression]]:
        """The noun, the clauses, and the conditions that are no findings."""
        noun, clauses, scene = layer_noun(layer), [], []
        regions = [step.region for step in table.steps if isinstance(step, n.Clip)]
        for at, step in enumerate(table.steps):
            if isinstance(step, n.Clip | n.Erase) and not (
                is_view(step.region) and Subject.of(table).source.viewed and isinstance(step, n.Clip)
            ):
                is_place = isinstance(step, n.Clip) and not buffered(step.region) and points_at_some(step.region)
                words = covered(self, step.region, negated=isinstance(step, n.Erase))
                if not (isinstance(step, n.Clip) and Subject.of(table).implies(step)):
                    clauses.append(Clause("be", words, is_place, is_spatial=True))
            defined = defined_in(table.upto(at)) if isinstance(step, n.Filter) else {}
            for part in n.conjuncts(step.condition) if isinstance(step, n.Filter) else ():
                condition = expanded(part, defined)
                if _only_narrows_a_clip(condition, regions):
                    continue
                kind = _kind(layer, noun, condition)
                clause = None if kind else _by_name(layer, condition) or clause_of(self, condition, step.schema)
                noun = kind or noun
                clauses += [clause] if clause else []
                scene += [condition] if clause is None or clause.sets_scene else []
        return noun, list({clause.rest: clause for clause in clauses}.values()), scene

    def _has_words(self, step: n.Step) -> bool:
        """A step that brings another table's fields has none if they would pass for the features' own."""
        match step:
            case n.Rows(_, title):
                return title is not None
            case n.Join(related, _, each):
                return bool(related.keys) and not (each or related.table.steps or related.table.source.scopes)
            case n.Nearest() | n.Locate():
                named = {field.name for field in self.fields if field.name.startswith(f"{step.alias}.")}
                is_single = isinstance(step, n.Nearest) and step.count == 1 and not step.limit
                return named <= ({f"{step.alias}.distance"} if is_single else set())
        return isinstance(step, _HAVE_WORDS)

    def name_of(self, table: n.Pipeline) -> str:
        """The name of the table's one feature. The plan alone does not tell it, so a subclass with data does."""
        return ""

    def is_all_in_view(self, table: n.Pipeline) -> bool:
        return False


def _titled(name: str, noun: Noun) -> str:
    """The name, after its noun if it is a bare number or letter: "district 7"."""
    return f"{noun.short} {name}" if name.isdigit() or len(name) == 1 else name


def _only_narrows_a_clip(condition: n.Expression, regions: list[n.Pipeline]) -> bool:
    """Whether it keeps the shapes that reach into a region, to which they are then cut."""
    call = is_call(condition, "any")
    related = related_of(call)
    return bool(
        call and related and not call.where and related.kind in ("inside", "crossing") and related.table in regions
    )


def _texts(condition: n.Expression) -> tuple[n.Name, list[str]] | None:
    """The layer's own field, and the texts of which it has to hold one."""
    match condition:
        case n.Call("=" | "in", (n.Name() as field, *options)) if field.field.stored and "." not in field.field.name:
            texts = [each.value for each in options if isinstance(each, n.Literal) and isinstance(each.value, str)]
            return (field, texts) if len(texts) == len(options) else None
    return None


def _kind(layer: MapLayer, noun: Noun, condition: n.Expression) -> Noun | None:
    found = _texts(condition)
    return kind_noun(layer, noun, found[0].field.title, found[1]) if found and " or " not in noun.many else None


def _by_name(layer: MapLayer, condition: n.Expression) -> Clause | None:
    names = _names(layer, condition)
    word = "numbered" if all(map(str.isdigit, names)) else "called"
    return Clause("be", f"{word} {' or '.join(names)}", sets_scene=True) if names else None


def _names(layer: MapLayer, condition: n.Expression) -> list[str]:
    """The few names that it picks features by."""
    found, label = _texts(condition), layer.data.label_column
    return found[1] if found and found[0].field.stored[0] is label and len(found[1]) <= _NAMES_LISTED else []
