"""How the features of one layer relate to those of another: by position, or by a key."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from mapchat.geo.column import Column, as_mask
from mapchat.geo.shapes import Kind
from mapchat.language.linking.schema_words import words_in_name
from mapchat.language.meaning import Links
from mapchat.language.scene import Scene
from mapchat.language.scoring import Feature, Option, option
from mapchat.plan import nodes as n
from mapchat.project.keys import column_keys, likely_keys
from mapchat.project.map_layer import MapLayer

_MOST_KEYS_COMPARED = 50_000
_MATCHED = 0.7  # of a referring field's values, which must be among the other layer's


class Way(NamedTuple):
    kind: n.RelationKind
    keys: tuple[n.KeyMatch, ...] = ()
    is_to_one: bool = False  # no row of the subject matches two

    def to(self, table: n.Pipeline, distance: n.Quantity | None = None, *, clipped: bool = False) -> n.Related:
        return n.Related(table, self.kind, distance, self.keys, clipped)


def shape_of(layer: MapLayer | None) -> Kind:
    return Kind.POINT if layer is None else Kind.NONE if layer.data.is_table else layer.shapes.kind


def ways(scene: Scene, subject: MapLayer, other: MapLayer | None, kind: str, role: Links = ()) -> list[Option[Way]]:
    """`kind` is a Relation's. A position is preferred to a key, unless the key is named."""
    if role:
        return _by_key(scene, subject, other, role) if other and other is not subject else []
    own, theirs = shape_of(subject), shape_of(other)
    is_placed, is_same = Kind.NONE not in (own, theirs), subject is other
    lies_in = is_placed and theirs == Kind.POLYGON and not is_same
    holds = is_placed and own == Kind.POLYGON and not is_same
    crosses = is_placed and Kind.POINT not in (own, theirs) and not (is_same and own == Kind.POLYGON)
    if kind in ("borders", "touches") and own == theirs == Kind.POLYGON:
        return [option(Way("bordering" if is_same or kind == "borders" else "crossing"))]
    if kind in ("crosses", "borders", "touches"):
        found = [option(Way("crossing"), "bind.weak_way" * (kind == "borders"))] if crosses else []
        return found or ([option(Way("containing"), "rule.rare")] if lies_in and kind != "borders" else [])
    if kind == "wholly in":
        return [option(Way("wholly containing"))] if lies_in else []
    if lies_in and (kind == "in" or (kind == "any" and not holds)):
        return [option(Way("containing"))]
    if holds and kind in ("has", "any"):
        return [option(Way("inside"))]
    # Finding a key takes a second on large layers, which is too long to spend on an unlikely reading.
    is_large = is_placed and other is not None and max(len(subject.data), len(other.data)) > _MOST_KEYS_COMPARED
    found = _by_key(scene, subject, other, ()) if other and not (is_same or is_large) else []
    if not found and lies_in and kind == "has" and own == Kind.LINE:
        return [option(Way("containing"), "rule.rare")]
    if not found and holds and kind == "in" and theirs == Kind.LINE:
        return [option(Way("crossing"), "rule.rare")]
    return found or ([option(Way("crossing"), "bind.weak_way")] if crosses and kind == "any" else [])


def _by_key(scene: Scene, subject: MapLayer, other: MapLayer, role: Links) -> list[Option[Way]]:
    found = []
    for left, right in keys_between(scene, subject, other):
        way = Way("matching", (n.KeyMatch(n.Name(left), n.Name(right)),), _is_unique(other.columns[right]))
        named = [link for link in role if (link.layer, link.field) in ((subject, left), (other, right))]
        if named:
            nouns = scene.vocabularies[other if named[0].layer is subject else subject].own_words
            unsaid = 0.18 * bool(
                named[0].score < 0.8 and nouns & words_in_name(named[0].field)
            )  # the other layer's noun
            found.append(Option(way, (Feature("link.doubt", role[0].score - named[0].score - unsaid, named[0]),)))
        elif not role:
            found.append(option(way, "bind.unnamed_key"))
    return found


def keys_between(scene: Scene, left: MapLayer, right: MapLayer) -> list[tuple[str, str]]:
    """Pairs of fields, by their values or by names that point at the other layer."""

    def find() -> list[tuple[str, str]]:
        pointed = [*_references(scene, left, right), *((b, a) for a, b in _references(scene, right, left))]
        return list(dict.fromkeys(pointed)) or [(pair.left, pair.right) for pair in likely_keys(left.data, right.data)]

    return scene.remembered(("keys", left, right), find)


def _references(scene: Scene, layer: MapLayer, other: MapLayer) -> list[tuple[str, str]]:
    """Fields of the layer that have the other layer's noun in their name, and hold its ids."""
    nouns = scene.vocabularies[other].own_words - scene.vocabularies[layer].own_words
    referring = [column for column in layer.columns.values() if nouns & words_in_name(column.name)]
    ids = [
        column
        for column in other.columns.values()
        if referring and {"id", "code", "number"} & words_in_name(column.name) and _is_unique(column)
    ]
    pairs = [(column, [key for key in ids if share_found(column, key) >= _MATCHED]) for column in referring]
    return [
        (column.name, max(keys, key=lambda key: key.name.lower() == column.name.lower()).name)
        for column, keys in pairs
        if keys
    ]


def _is_unique(column: Column) -> bool:
    return 0 < column.distinct == int(column.present.sum())


def share_found(column: Column, among: Column) -> float:
    """Of the first field's distinct values, the share that the second has too."""
    if not column.distinct or max(len(column.texts), len(among.texts)) > _MOST_KEYS_COMPARED:
        return 0
    return float(np.mean(as_mask(pc.is_in(column_keys(column), column_keys(among)))[column.usable_texts]))
