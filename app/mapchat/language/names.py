"""Decides which features a name stands for."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.engine.spatial import Side, distances
from mapchat.geo.arrays import Ints
from mapchat.geo.column import Column, as_mask
from mapchat.geo.measures import areas
from mapchat.geo.shapes import Kind
from mapchat.geo.text import fold, singular
from mapchat.language import meaning as m
from mapchat.language.binding.values import chosen
from mapchat.language.linking.schema_words import names_people
from mapchat.language.linking.tokens import as_typed
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scene import Scene
from mapchat.language.search import charge, given, require
from mapchat.plan import nodes as n
from mapchat.project.map_layer import MapLayer

_SAME_SPOT_M = 150  # one name in two layers, or a stop on each side of a street
_LARGEST_SPOT_M2 = 500_000  # a polygon that its point can stand for
_MOST_OPTIONS = 6


def named(scene: Scene, links: m.Links, of: m.Things | None = None) -> m.Things:
    """`of` is the noun that was said with the name."""
    own = [link for link in links if of is None or link.layer is of.layer][:_MOST_OPTIONS]
    link = chosen(links, own)
    rivals = [other for other in own if other is not link and other.score == link.score]
    charge("name.rival", sum(_gives_way(scene, link, other) for other in rivals))
    is_line_too = link.layer.shapes.kind == Kind.POLYGON and any(each.layer.shapes.kind == Kind.LINE for each in rivals)
    charge("link.article", is_line_too and link.before[-1:] == ("the",))
    return _features_of(scene, link)


def _gives_way(scene: Scene, link: Link, other: Link) -> float:
    """How far the other feature of that name is to be preferred, from 0 to 1."""
    kinds = link.layer.shapes.kind, other.layer.shapes.kind
    if kinds == (Kind.POLYGON, Kind.POLYGON):
        return _area(link) > _area(other)
    if Kind.POLYGON in kinds:
        polygon, rest = (link, other) if kinds[0] == Kind.POLYGON else (other, link)
        is_its_point = (
            rest.layer.shapes.kind == Kind.POINT and _area(polygon) < _LARGEST_SPOT_M2 and _is_near(rest, polygon)
        )
        return (is_its_point == (link is polygon)) * (0.6 if Kind.LINE in kinds else 1)
    previous = scene.previous and scene.previous.things.layer
    if link.layer is not other.layer and _is_near(link, other):
        return (kinds[0], len(link.rows), link.layer.name) > (kinds[1], len(other.rows), other.layer.name)
    return other.layer is previous and link.layer is not previous


def _area(link: Link) -> float:
    return float(areas(*link.layer.data.shapes_at(np.array(link.rows))).min())


def _is_near(link: Link, other: Link) -> bool:
    sides = (Side(*each.layer.data.shapes_at(np.array(each.rows[:50]))) for each in (link, other))
    return bool(np.nanmin([*distances(*sides, limit=_SAME_SPOT_M + 1), np.inf]) <= _SAME_SPOT_M)


def _are_one(layer: MapLayer, rows: Ints) -> bool:
    if len(rows) == 1 or layer.shapes.kind == Kind.LINE or layer.data.is_table:
        return True
    side = Side(*layer.data.shapes_at(rows[:50]))
    return bool(np.all(distances(side, side.at(slice(1))) <= _SAME_SPOT_M))


def _features_of(scene: Scene, link: Link) -> m.Things:
    """Of two polygons with one name the smaller is meant, and of points that lie apart the one in view."""
    layer, rows = link.layer, np.array(link.rows)
    is_label = link.column is layer.data.label_column and len(rows_called(layer, link.values[0])) == len(rows)
    step = n.Named(link.values[0]) if is_label else n.Rows(link.rows, link.label)
    nouns = {singular(word) for word in link.before if singular(word) != word} & scene.vocabularies[layer].own_words
    is_plural = nouns and {"from", "than", "nearest", "closest", "of"}.isdisjoint(link.before)
    is_owner = names_people(link.field) and not names_people(layer.name)
    if len(rows) > 1 and (is_plural or is_owner):
        return m.Things(layer, steps=(step,))  # all that have the name
    things = m.Things(layer, steps=(step,), name=link.label)
    if _are_one(layer, rows):
        return things
    if layer.shapes.kind == Kind.POLYGON:
        kept, said = rows[[int(areas(*layer.data.shapes_at(rows)).argmin())]], "the smallest"
    else:
        shapes, places = layer.data.shapes_at(rows)
        kept, said = rows[np.isin(places, shapes.in_view(scene.snapshot.view))], "the one in view"
    if len(kept) and _are_one(layer, kept):
        charge("note", about=f"{len(rows)} features are called {link.label}; {said} was used.")
        return replace(things, steps=(n.Rows(tuple(kept.tolist()), link.label),), all_named=step)
    charge("name.several", about=link)
    return replace(things, all_named=step)


def without_doubt(things: m.Things) -> m.Things:
    """All the features of that name, for a phrase that goes on to say which."""
    charge("name.several", -(things.all_named in things.steps))
    return replace(things, steps=(things.all_named,), all_named=None) if things.all_named else things


def numbered(scene: Scene, layer: MapLayer, amount: m.Number) -> m.Things:
    """A feature whose name is just a number, as in "district 7"."""
    require(amount.is_whole)
    typed = as_typed(amount.amount)
    links, label = scene.vocabularies[layer].as_name((typed,)), layer.data.label_column
    if (
        not links
        and label
        and len(typed) <= 15
        and label.numbers is not None
        and len(rows := _rows_numbered(layer, label, amount.amount))
    ):
        links = [Link(layer, 1, label.name, (typed,), tuple(rows.tolist()), layer.labels(rows[:1])[0])]
    return named(scene, tuple(links))


def _rows_numbered(layer: MapLayer, label: Column, number: float) -> Ints:
    codes = np.unique(label.codes[np.flatnonzero(label.numbers == number)]).tolist()
    if layer.data.is_sampled and not codes:
        return layer.data.look_up(label, (f"{number:.15g}",))
    return layer.data.rows_coded(label, codes)


def is_several(things: m.Things) -> bool:
    """Whether it is some named features, such as "Ash and Birch"."""
    return things.is_whole and not things.name and bool(things.others or things.steps) and things.size is None


def rarity(links: m.Links, layer: MapLayer) -> float:
    """How many other layers have more features with the value, so that they are more likely meant."""
    counts: Counter[MapLayer] = Counter()
    for link in (link for link in links if link.score == links[0].score):
        wanted = pc.is_in(link.column.folded, pa.array([fold(value) for value in link.values], link.column.folded.type))
        counts[link.layer] += int(link.column.counts[as_mask(wanted)].sum())
    return sum(count > counts[layer] for count in counts.values())


def rows_called(layer: MapLayer, name: str) -> Ints:
    return layer.data.look_up(given(layer.data.label_column), (name,))
