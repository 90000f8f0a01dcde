"""Decides which features a name stands for."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mapchat.engine.spatial import Side, distances
from mapchat.geo.arrays import Ints
from mapchat.geo.column import as_mask
from mapchat.geo.measures import areas
from mapchat.geo.shapes import Kind
from mapchat.geo.text import fold, singular
from mapchat.language import meaning as m
from mapchat.language.binding.values import chosen
from mapchat.language.linking.vocabulary import Link
from mapchat.language.scene import Scene
from mapchat.language.scoring import Feature, Features, Option, features, note
from mapchat.language.trees import call, equated, number, one_of
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.project.map_layer import MapLayer

_SAME_SPOT_M = 150  # one name in two layers, or a stop on each side of a street
_LARGEST_SPOT_M2 = 500_000  # a polygon that its point can stand for
_MOST_OPTIONS = 6


def named(scene: Scene, links: m.Links, *, of: m.Things | None = None) -> list[Option[m.Things]]:
    """`of` is the noun that was said with the name."""
    own = [link for link in links if of is None or link.layer is of.layer][:_MOST_OPTIONS]
    found = []
    for link in own:
        has_article = scene.question[: link.span[0]].lower().split()[-1:] == ["the"]
        rivals = [other for other in own if other is not link and other.score == link.score]
        is_bare_place = (
            has_article
            and link.layer.shapes.kind == Kind.POLYGON
            and any(other.layer.shapes.kind == Kind.LINE for other in rivals)
        )
        yields = sum(_gives_way(scene, link, other) for other in rivals)
        things, doubt = _features_of(scene, link)
        found.append(
            Option(
                things,
                features(chosen(links, link), doubt, (Feature("name.rival", yields),), "link.article" * is_bare_place),
            )
        )
    return found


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
    return float(areas(link.layer.shapes, np.array(link.rows)).min())


def _is_near(link: Link, other: Link) -> bool:
    sides = (Side(each.layer.shapes, np.array(each.rows[:50])) for each in (link, other))
    return bool(np.nanmin([*distances(*sides, limit=_SAME_SPOT_M + 1), np.inf]) <= _SAME_SPOT_M)


def _are_one(layer: MapLayer, rows: Ints) -> bool:
    if len(rows) == 1 or layer.shapes.kind == Kind.LINE or layer.data.is_table:
        return True
    return bool(np.all(distances(Side(layer.shapes, rows[:50]), Side(layer.shapes, rows[:1])) <= _SAME_SPOT_M))


def _features_of(scene: Scene, link: Link) -> tuple[m.Things, Features]:
    """Of two polygons with one name the smaller is meant, and of points that lie apart the one in view."""
    layer, rows, label = link.layer, np.array(link.rows), link.layer.data.label_column
    is_label = label is not None and link.field == label.name
    same = (
        np.flatnonzero(label.per_row(as_mask(pc.equal(label.folded, fold(link.values[0])))))
        if label and is_label
        else rows[:0]
    )
    step: n.Step = n.Named(link.values[0]) if len(same) == len(rows) else n.Rows(link.rows, link.label)
    before = scene.question[: link.span[0]].lower().split()[-4:]
    if (
        len(rows) > 1
        and any(singular(word) != word and singular(word) in scene.vocabularies[layer].own_words for word in before)
        and not any(word in ("from", "than", "nearest", "closest", "of") for word in before)
    ):
        return m.Things(layer, steps=(step,)), ()  # a plural noun asks for all that have the name
    if _are_one(layer, rows):
        return m.Things(layer, steps=(step,), name=link.label), ()
    if layer.shapes.kind == Kind.POLYGON:
        kept, said = rows[[int(areas(layer.shapes, rows).argmin())]], "the smallest"
    else:
        kept, said = np.intersect1d(rows, layer.shapes.in_view(scene.snapshot.view)), "the one in view"
    if len(kept) and _are_one(layer, kept):
        told = note(f"{len(rows)} features are called {link.label}; {said} was used.")
        return m.Things(layer, steps=(n.Rows(tuple(kept.tolist()), link.label),), name=link.label, all_named=step), told
    return m.Things(layer, steps=(step,), name=link.label, all_named=step), (Feature("name.several", 1, link),)


def without_doubt(things: m.Things) -> m.Things:
    """All the features of that name, for a phrase that goes on to say which."""
    return replace(things, steps=(things.all_named,), all_named=None) if things.all_named else things


def settled(things: m.Things) -> Features:
    """Takes back the doubt about a name that several features have."""
    return (Feature("name.several", -1),) * (things.all_named in things.steps)


def numbered(scene: Scene, kind: m.Things, amount: m.Number) -> list[Option[m.Things]]:
    """A feature whose name is just a number, as in "district 7"."""
    assert kind.layer
    links = scene.vocabularies[kind.layer].as_name((str(int(amount.amount)),))
    label = kind.layer.data.label_column
    if not links and label is not None and label.numbers is not None:
        rows = tuple(np.flatnonzero(label.numbers == amount.amount).tolist())
        title = kind.layer.labels(np.array(rows[:1]))[0] if rows else ""
        links = [Link(kind.layer, 1, label.name, (f"{amount.amount:.0f}",), rows, title)] if rows else []
    return named(scene, tuple(links))


def test_of(step: n.Step, things: m.Things) -> n.Expression | None:
    """A step that picks features by name, as a condition."""
    label = things.layer.data.label_column if things.layer else None
    if isinstance(step, n.Named) and label:
        return call("=", n.Name(label.name), n.Literal(step.name))
    return one_of(call("row"), map(number, step.rows)) if isinstance(step, n.Rows) and step.rows else None


def is_several(things: m.Things) -> bool:
    """Whether it is some named features, such as "Ash and Birch"."""
    label = things.layer.data.label_column if things.layer else None
    first = things.steps[0].condition if things.steps and isinstance(things.steps[0], n.Filter) else None
    sides = equated(first) if first and is_call(first, "in") else None
    return bool(
        things.is_whole and (things.others or (sides and label and sides[0] in (n.Name(label.name), call("row"))))
    )


def rarity(links: m.Links, layer: MapLayer) -> float:
    """How many other layers have more features with the value, so that they are more likely meant."""
    counts: dict[MapLayer, int] = {}
    for link in (link for link in links if link.score == links[0].score):
        wanted = pc.is_in(link.column.folded, pa.array([fold(value) for value in link.values], link.column.folded.type))
        counts[link.layer] = counts.get(link.layer, 0) + int(link.column.counts[as_mask(wanted)].sum())
    return sum(count > counts.get(layer, 0) for count in counts.values())


def rows_of(things: m.Things) -> Ints:
    """Of features that are picked by name."""
    step, label = things.steps[0], things.layer.data.label_column if things.layer else None
    if isinstance(step, n.Named) and label:
        return np.flatnonzero(label.per_row(as_mask(pc.equal(label.folded, fold(step.name)))))
    return np.array(getattr(step, "rows", ()), np.int64)
