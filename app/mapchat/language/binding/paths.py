"""How the features of one layer relate to those of another: by position, by a key, or through a third layer."""

import re
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow.compute as pc

from mapchat.geo.column import Column, as_mask
from mapchat.geo.shapes import Kind
from mapchat.geo.text import name_words
from mapchat.language import meaning as m
from mapchat.language.binding.values import chosen
from mapchat.language.linking.schema_words import is_listed, words_in_name
from mapchat.language.queries.writing import hoisted
from mapchat.language.scene import Scene
from mapchat.language.search import charge, explore, given, maybe, pick, require, searched
from mapchat.language.trees import SIZES, Through, call, statistic, with_own_parts
from mapchat.plan import nodes as n
from mapchat.plan.functions import related_of
from mapchat.plan.nouns import singular_noun
from mapchat.project.keys import are_row_numbers, column_keys, likely_keys
from mapchat.project.map_layer import MapLayer

_MOST_KEYS_COMPARED = 50_000
_ID_WORDS = {"id", "code", "number", "no"}
_MATCHED = 0.7  # of a referring field's values, which must be among the other layer's
_references_found: WeakKeyDictionary[MapLayer, WeakKeyDictionary[MapLayer, list[tuple[str, str]]]] = WeakKeyDictionary()


class Path(NamedTuple):
    """From a layer to the next, and `onward` from that if it is not the end."""

    kind: n.RelationKind
    keys: tuple[n.KeyMatch, ...] = ()
    is_to_one: bool = False  # no row has two
    distance: n.Quantity | None = None
    onward: "tuple[n.Pipeline, Path] | None" = None

    def to(self, table: n.Pipeline, *, clipped: bool = False) -> n.Related:
        if self.onward:
            table = self.onward[0].then(n.Filter(call("any", self.onward[1].to(table))))
        return n.Related(table, self.kind, self.distance, self.keys, clipped)

    @property
    def ends_in_one(self) -> bool:
        return self.is_to_one and (not self.onward or self.onward[1].ends_in_one)

    def through(self, scene: Scene, table: n.Pipeline, value: n.Expression | None) -> Through:
        """A value of the one row of the table that each row has."""
        if self.onward:
            table, value = self.onward[0], self.onward[1].through(scene, table, value)
        alias, label = alias_of(scene, scene.own(table)), scene.own(table).data.label_column
        if self.kind == "containing":
            return Through(n.Locate(table, alias), value)
        related = n.Related(table, self.kind, keys=self.keys)
        return Through(n.Join(related, alias), value or n.Name(given(label).name))

    def over(self, scene: Scene, table: n.Pipeline, figure: n.Expression) -> n.Expression:
        """A figure of the table's rows, as one of those that each row has."""

        def change(part: n.Node) -> n.Node | None:
            found = None if related_of(part) else statistic(part)
            if found is None or self.onward:
                return found and self._over_two(scene, table, found)
            steps, found = hoisted(found)
            is_cut = found.function == "sum" and found.arguments[0] in SIZES and self.kind in ("inside", "within")
            return replace(found, arguments=(self.to(table.then(*steps), clipped=is_cut), *found.arguments))

        return with_own_parts(figure, change)

    def _over_two(self, scene: Scene, table: n.Pipeline, figure: n.Call) -> n.Expression:
        (middle, second), first = given(self.onward), self._replace(onward=None)
        require(not second.onward or not (second.is_to_one or second.onward[1].is_to_one))
        if not second.is_to_one:
            require(figure.function in ("count", "sum") and second.kind == "matching")
            return first.over(scene, middle, call("sum", second.over(scene, table, figure)))
        require(figure.where is None and second.keys)
        rows = middle.then(n.Filter(call("any", second.to(table))))
        if figure.function == "count":
            return first.over(scene, rows, call("count_distinct", second.keys[0].left))
        ends = [
            scene.own(middle).columns[key.name].codes for key in (*(k.right for k in self.keys), second.keys[0].left)
        ]
        is_once = (
            len(ends) == 2 and not scene.own(middle).data.is_sampled and len({*zip(*ends, strict=True)}) == len(ends[0])
        )
        require(figure.arguments and (is_once or figure.function in ("min", "max", "count_distinct")))
        value = second.through(scene, table, figure.arguments[0])
        return first.over(scene, rows, call(figure.function, value, *figure.arguments[1:]))


def alias_of(scene: Scene, layer: MapLayer, prefix: str = "") -> str:
    """A name for one of its features that no field has."""
    noun = prefix + "_".join(name_words(singular_noun(layer).removesuffix(" feature").removesuffix(" row")))
    taken = {name.casefold() for each in scene.vocabularies for name in each.columns}
    return next(name for name in (noun, f"its_{noun}", "other_layer") if name and name not in taken)


@searched
def path(scene: Scene, subject: MapLayer, other: MapLayer | None, relation: m.Relation) -> Path:
    """A position is preferred to a key, unless the key is named. A third layer is the last resort."""
    if relation.kind in ("keyed", "has many"):
        found = _direct(scene, subject, other, replace(relation, kind="any"))
        return given(found if found.keys and found.is_to_one == (relation.kind == "keyed") else None)
    if explore(_direct, scene, subject, other, relation):
        return _direct(scene, subject, other, relation)
    require(other and other is not subject and relation.kind in ("any", "has", "in"))
    is_placed = Kind.NONE not in (m.shape_of(subject), m.shape_of(other))
    middle, is_first = pick(each for each in scene.vocabularies if each not in (subject, other)), pick((True, False))
    plain, named = m.Relation("any"), replace(relation, kind="any")
    require(not is_first or named != plain)
    first = _direct(scene, subject, middle, named if is_first else plain)
    if maybe(first.keys and not is_placed and not explore(_direct, scene, middle, other, plain)):  # a fourth layer
        last = pick(each for each in scene.vocabularies if each not in (subject, middle, other))
        legs = _direct(scene, middle, last, plain), _direct(scene, last, other, plain if is_first else named)
        require(all(leg.keys for leg in legs) and legs[0].is_to_one == first.is_to_one)
        charge("bind.two_steps", 4)
        return first._replace(
            onward=(
                n.Pipeline(scene.source(middle)),
                legs[0]._replace(onward=(n.Pipeline(scene.source(last)), legs[1])),
            )
        )
    second = _direct(scene, middle, other, plain if is_first else named)
    require("matching" in (first.kind, second.kind) and "crossing" not in (first.kind, second.kind))
    is_link = first.kind == second.kind and not first.is_to_one and second.is_to_one
    require(is_link or not is_placed)
    charge("bind.two_steps", 1 + (not is_link) + 2 * (first.is_to_one and not second.is_to_one))
    return first._replace(onward=(n.Pipeline(scene.source(middle)), second))


def _direct(scene: Scene, subject: MapLayer, other: MapLayer | None, relation: m.Relation) -> Path:
    kind, own, theirs = relation.kind, m.shape_of(subject), m.shape_of(other)
    is_placed, is_same = Kind.NONE not in (own, theirs) and not relation.role, subject is other
    lies_in, holds = (is_placed and each == Kind.POLYGON and not is_same for each in (theirs, own))
    crosses = (
        is_placed and Kind.POINT not in (own, theirs) and (kind == "crosses" or not (is_same and own == Kind.POLYGON))
    )
    if kind == "near":
        require(is_placed)
        return Path("within", distance=given(fixed_distance(given(relation.distance))))
    if kind in ("borders", "touches") and own == theirs == Kind.POLYGON:
        return Path("bordering" if is_same or kind == "borders" else "crossing")
    if kind == "crosses" and not is_placed:  # what enters a table is only linked to it
        charge("rule.verb")
        kind = "any"
    if kind in ("crosses", "borders", "touches"):
        require(crosses or (lies_in and kind != "borders"))
        charge("bind.weak_way" if crosses else "rule.rare", kind == "borders" or not crosses)
        return Path("crossing" if crosses else "containing")
    if lies_in and (kind in ("in", "wholly in") or (kind == "any" and not holds)):
        return Path("wholly containing" if kind == "wholly in" else "containing", is_to_one=own != Kind.LINE)
    if holds and kind in ("has", "any"):
        return Path("inside")
    require(kind in ("any", "has", "in"))
    # Finding a key takes a second on large layers, which is too long to spend on an unlikely reading.
    is_large = is_placed and other and max(len(subject.data), len(other.data)) > _MOST_KEYS_COMPARED
    if other and not (is_same or is_large) and (keys := _keys_between(scene, subject, other)):
        return _by_key(scene, subject, other, relation, keys)
    require(
        (lies_in and kind == "has" and own == Kind.LINE) or (crosses and (kind == "any" or (holds and kind == "in")))
    )
    charge("bind.weak_way" if kind == "any" else "rule.rare")
    return Path("containing" if kind == "has" else "crossing")


def fixed_distance(limit: m.Limit) -> n.Quantity | None:
    match limit:
        case m.Limit("<" | "<=" | "", (m.Number(amount, unit),)) if unit:
            return n.Quantity(amount, unit)
    return None


def _by_key(
    scene: Scene, subject: MapLayer, other: MapLayer, relation: m.Relation, keys: list[tuple[str, str]]
) -> Path:
    ends = [pair for pair in keys if relation.end and any(is_listed(name, f"{relation.end}s") for name in pair)]
    left, right = pick(ends or keys)
    if relation.role:
        link = chosen(
            relation.role, (k for k in relation.role if (k.layer, k.field) in ((subject, left), (other, right)))
        )
        nouns = scene.vocabularies[other if link.layer is subject else subject].own_words
        charge("link.doubt", -0.18 * bool(link.score < 0.8 and nouns & words_in_name(link.field)))  # said beside it
    charge("bind.unnamed_key", not relation.role and (1 if len(keys) > 1 else 0.4))
    return Path("matching", (n.KeyMatch(n.Name(left), n.Name(right)),), is_unique(other.columns[right]))


def _keys_between(scene: Scene, left: MapLayer, right: MapLayer) -> list[tuple[str, str]]:
    """Pairs of fields, by names that point at the other layer or else by their values."""

    def find() -> list[tuple[str, str]]:
        if named := _keys_named_earlier(scene, left, right):
            return [named]
        pointed = [*_references(left, right), *((b, a) for a, b in _references(right, left))]
        likely = [] if pointed else [(pair.left, pair.right) for pair in likely_keys(left.data, right.data)]
        return [*dict.fromkeys(pointed)] + [
            (a, b) for a, b in likely if is_unique(left.columns[a]) or is_unique(right.columns[b])
        ]

    return scene.remembered(("keys", left, right), find)


def describes(scene: Scene, table: MapLayer, layer: MapLayer) -> bool:
    """Whether it is a table of more fields for the layer's features, with one row each."""
    keys = _keys_between(scene, layer, table) if table.data.is_table and not layer.data.is_table else []
    return any(is_unique(layer.columns[own]) and is_unique(table.columns[theirs]) for own, theirs in keys)


def _keys_named_earlier(scene: Scene, left: MapLayer, right: MapLayer) -> tuple[str, str] | None:
    """The fields by which the analyst last joined the two layers, in so many words."""
    for earlier in (each for each in scene.earlier if each.plan and each.turn):
        question, own = given(earlier.turn).question.casefold(), scene.layer_of(given(earlier.plan))
        for node in n.walk(given(earlier.plan), into_tables=False):
            if (
                isinstance(node, n.Related)
                and len(node.keys) == 1
                and {own, scene.layer_of(node.table)} == {left, right}
            ):
                names = [node.keys[0].left.name, node.keys[0].right.name]
                first, second = names if own is left else reversed(names)
                is_said = re.search(rf"\bon\W+({'|'.join(re.escape(name.casefold()) for name in names)})", question)
                if is_said and first in left.columns and second in right.columns:
                    return first, second
    return None


def _references(layer: MapLayer, other: MapLayer) -> list[tuple[str, str]]:
    """Fields of the layer that hold the other's ids, and are named after that layer or those ids."""
    known = _references_found.setdefault(layer, WeakKeyDictionary())
    if other in known:
        return known[other]
    found = []
    ids = [
        each
        for each in other.columns.values()
        if is_unique(each)
        if words_in_name(each.name) & _ID_WORDS or each.is_identifier or each is other.data.label_column
    ]
    for column in layer.columns.values() if ids else ():
        words = (
            words_in_name(column.name) - _ID_WORDS - (words_in_name(layer.name) - words_in_name(other.name)) - {"name"}
        )
        is_named = not words.isdisjoint(words_in_name(other.name))
        keys = (key for key in ids if is_named or words & words_in_name(key.name))
        merits = [
            (round(share, 2), key.name.lower() == column.name.lower(), -at, key.name)
            for at, key in enumerate(keys)
            if (share := share_found(column, key)) >= _MATCHED
            and not are_row_numbers(layer.data, column.name, other.data, key.name)
        ]
        found += [(column.name, max(merits)[-1])] if merits else []
    known[other] = found
    return found


def is_unique(column: Column) -> bool:
    return 0 < column.distinct == int(column.present.sum())


def share_found(column: Column, among: Column) -> float:
    """Of the first field's distinct values, the share that the second has too."""
    if not column.distinct or max(len(column.texts), len(among.texts)) > _MOST_KEYS_COMPARED:
        return 0
    return float(np.mean(as_mask(pc.is_in(column_keys(column), column_keys(among)))[column.usable_texts]))
