"""Decides which features a name means."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mapchat.engine.spatial import Side, distances
from mapchat.geo.measures import areas
from mapchat.geo.shapes import Kind
from mapchat.planner.items import Item, Link, best
from mapchat.planner.phrase import Phrase
from mapchat.planner.plans import unclear
from mapchat.planner.scene import Scene
from mapchat.planner.words import singulars

_SAME_SPOT_M = 150  # one name in two layers, or a stop on each side of a street


def named(item: Item, scene: Scene, *, prefer: Callable[[Link], bool] = lambda link: True, one: bool = True) -> Phrase:
    """With `one`, points that merely share a name are told apart, or the user is asked."""
    links = item.links("name")
    links = [link for link in links if link.sure] or links
    said = set(singulars(item.words))
    for test in (
        prefer,
        lambda link: link.layer.visible,
        lambda link: scene.vocabulary(link.layer).own_words <= said,
    ):
        links = [link for link in links if test(link)] or links
    if len({link.label.casefold() for link in links}) > 1:
        links = best(links) if links[0].sure else _clearly_closest(links)
    if (
        all(link.layer.shapes.kind == Kind.POLYGON for link in links)
        and len({link.label.casefold() for link in links}) == 1
    ):
        link = min((_smallest(link) if one else link for link in links), key=_area)
    else:
        link = _one_place(item, links, scene)
    if one and link.layer.shapes.kind != Kind.LINE and not _together(link, link):
        link = _one_row(item, link, scene)
    return Phrase(link.layer, "layer", rows=link.rows, name=link.label, size=len(link.rows))


def _clearly_closest(links: list[Link]) -> list[Link]:
    """Of names that hold the typed words, one wins only if it adds far fewer words than the rest."""
    return best(links, margin=0.06)


def _area(link: Link) -> float:
    return float(areas(link.layer.shapes, np.array(link.rows)).sum())


def _smallest(link: Link) -> Link:
    return replace(link, rows=(link.rows[int(areas(link.layer.shapes, np.array(link.rows)).argmin())],))


def _together(link: Link, other: Link) -> bool:
    if link is other and len(link.rows) == 1:
        return True
    rows = np.array(link.rows[:1] if link is other else link.rows)
    metres = distances(Side(other.layer.shapes, np.array(other.rows)), Side(link.layer.shapes, rows))
    return bool((metres.max() if link is other else metres.min()) <= _SAME_SPOT_M)


def _one_place(item: Item, links: list[Link], scene: Scene) -> Link:
    """One thing is often in several layers. Its point stands for it, unless that point only bears a place's name."""
    ranked = sorted(
        links, key=lambda link: (len(link.rows) > 1 and link.layer.shapes.kind == Kind.POINT, link.layer.shapes.kind)
    )
    if len({link.layer for link in links}) == len(links) and all(_together(ranked[0], other) for other in ranked[1:]):
        return ranked[0]
    recent = scene.previous_query and scene.previous_query.subject.layer
    same_label = len({link.label.casefold() for link in links}) == 1
    if same_label and (again := [link for link in links if link.layer.id == recent]):
        return again[0]
    labels = [link.label for link in links]
    options = [f"{link.label} ({link.layer.name})" for link in links]
    choices = [
        scene.reworded(
            item,
            f'{link.layer.name} named "{link.label}"' if labels.count(link.label) > 1 else f'"{link.label}"',
            option,
        )
        for link, option in zip(links, options, strict=True)
    ]
    raise unclear(f"“{item.text}” could be {' or '.join(options[:8])}. Which one?", choices)


def _one_row(item: Item, link: Link, scene: Scene) -> Link:
    layer = link.layer
    in_view = np.intersect1d(link.rows, layer.shapes.in_view(scene.snapshot.view))
    if len(in_view) and _together(shown := replace(link, rows=tuple(in_view.tolist())), shown):
        scene.notes.append(f"{len(link.rows)} features are called {link.label}; the one in view was used.")
        return shown
    rows = np.array((in_view.tolist() or link.rows)[:8])
    choices = [
        scene.reworded(item, f"{layer.name} row {row}", f"{link.label} at {y:.4f}, {x:.4f}")
        for row, x, y in zip(rows, *layer.shapes.centers(rows), strict=True)
    ]
    raise unclear(f"{len(link.rows)} features of {layer.name} are called {link.label}. Which one?", choices)
