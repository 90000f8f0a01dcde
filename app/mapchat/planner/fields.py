"""Decides which field of a layer an item means."""

from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.geo.text import name_words
from mapchat.planner.items import Item, Link, best
from mapchat.planner.lexicon import lexicon
from mapchat.planner.plans import Decline, missing, unclear
from mapchat.planner.scene import Scene
from mapchat.planner.schema_words import forms_of
from mapchat.project.map_layer import MapLayer
from mapchat.query.fields import field_list
from mapchat.query.model import AREA, LENGTH
from mapchat.query.units import UNITS

FIGURE_TAGS = ("field", "measure", "unit", "how", "kind")
_AGE_FIELDS = (("built",), ("installed",), ("opened",), ("year",), ("date",))


def no_such_field(layer: MapLayer, said: str) -> Decline:
    return missing(f"{layer.name} has no field for “{said}”. Its fields are: {field_list(layer)}.")


def computed_field(item: Item, layer: MapLayer) -> str | None:
    """The measure that the item asks for, if the layer's shapes have one."""
    kind, concept = layer.shapes.kind, item.tags.get("concept")
    wanted = item.tags.get("measure") or (concept == "length" and LENGTH) or (concept == "size" and AREA)
    if not wanted and "unit" in item:
        wanted = AREA if UNITS[item["unit"]].base == "m2" else LENGTH
    if wanted == AREA and kind == Kind.LINE and (concept or "size" in item.words or "big" in item.words):
        return LENGTH
    if wanted == "perimeter":
        return LENGTH if kind == Kind.POLYGON else None
    if wanted in (AREA, LENGTH):
        return wanted if kind == (Kind.POLYGON if wanted == AREA else Kind.LINE) else None
    return str(wanted) if wanted and not item.links("field", layer) else None


def has_field(item: Item, layer: MapLayer) -> bool:
    return bool(computed_field(item, layer) or item.links("field", layer))


def field_of(item: Item, layer: MapLayer, scene: Scene, *, wanted: str = "any") -> str:
    """`wanted` is "figure" for numbers or dates, "time" for dates or years, or "category"."""
    links = item.links("field", layer)
    stored_first = wanted == "category" and any(layer.columns[link.field].numbers is None for link in links)
    stored_first |= (
        any(link.score > 0.9 and layer.columns[link.field].is_category for link in links) and wanted == "any"
    )
    if not stored_first and (computed := computed_field(item, layer)):
        return computed
    concept = item.tags.get("concept")
    if not links and (concept == "size" or (item.tags.get("measure") == AREA and "area" not in item.words)):
        links = _stand_ins(layer, scene, [("acre",), ("area",), ("size",)]) or _stand_ins(
            layer, scene, lexicon().lists["size_fields"]
        )
    elif not links and concept == "time":
        return time_field(item, layer, scene)
    elif not links and concept == "height":
        links = _stand_ins(layer, scene, [("floor",)])
    elif not links and (concept == "length" or item.tags.get("measure") == LENGTH):
        links = _stand_ins(layer, scene, [("length",)])
    elif not links and "kind" in item:
        links = [Link(layer, 1, name) for name in layer.columns if lexicon().has("kind_fields", name.lower())]
    fitting = [link for link in links if _fits(layer.columns[link.field], wanted)] or links
    if not fitting:
        if item.any_of("measure", "unit") or concept in ("size", "length"):
            made_of = layer.data.geometry_type.lower().removesuffix("string")
            raise missing(
                f"“{item.text}” cannot be measured on {layer.name}, which is made of {made_of}s. "
                f"Its fields are: {field_list(layer)}."
            )
        raise no_such_field(layer, item.text)
    return _one_of(fitting, item, scene, replaces=not concept)


def _stand_ins(layer: MapLayer, scene: Scene, concepts: list[tuple[str, ...]]) -> list[Link]:
    vocabulary = scene.linker.vocabularies[layer.id]
    found = [link for concept in concepts for link in best(vocabulary.as_field(concept))]
    return [
        Link(layer, 1, name)
        for name in dict.fromkeys(link.field for link in found)
        if layer.columns[name].numbers is not None
    ]


def _fits(column: Column, wanted: str) -> bool:
    if wanted == "time":
        return column.dates is not None or is_years(column)
    if wanted == "figure":
        return column.numbers is not None or column.dates is not None
    return wanted != "category" or column.is_category or column.distinct < 30


def is_years(column: Column) -> bool:
    span = column.value_range
    named = any(
        word in ("year", "built", "date", "installed", "opened", "founded")
        for form in forms_of(column.name)
        for word in form
    )
    return (
        span is not None
        and span[1] <= 2200
        and (span[0] >= 1700 or (named and span[1] >= 1000))
        and not column.is_identifier
    )


def time_field(item: Item, layer: MapLayer, scene: Scene, *, needs_day: bool = False) -> str:
    """The field that "after 2010" or "oldest" means, when none is named."""
    timed = [c for c in layer.columns.values() if c.dates is not None or (is_years(c) and not needs_day)]
    # When a record was loaded or checked says nothing of the thing itself.
    timed = [
        c
        for c in timed
        if not any(w.startswith(("load", "source", "val", "edit", "updat", "modif")) for w in name_words(c.name))
    ]
    if not timed:
        raise missing(f"{layer.name} has no date or year for “{item.text}”. Its fields are: {field_list(layer)}.")
    years = [column for column in timed if name_words(column.name) == ["year"]]
    if item.tags.get("concept") == "time":
        for concept in _AGE_FIELDS[:3]:
            if aged := [
                c
                for c in timed
                if c.name in {link.field for link in scene.linker.vocabularies[layer.id].as_field(concept)}
            ]:
                return aged[0].name
        years = [column for column in timed if column.dates is not None] if years else []
    return _one_of([Link(layer, 1, column.name) for column in years or timed], item, scene, replaces=False)


def _one_of(links: list[Link], item: Item, scene: Scene, *, replaces: bool) -> str:
    tied = best(links)
    layer = tied[0].layer
    if len(tied) > 1 and not all(
        layer.columns[link.field].array.equals(layer.columns[tied[0].field].array) for link in tied
    ):
        names = [layer.title(link.field) for link in tied]
        if replaces:
            choices = [scene.reworded(item, name) for name in names]
        elif "superlative" in item:
            rank = "highest" if item["superlative"].more else "lowest"
            choices = [scene.reworded(item, f"{rank} {name}", name) for name in names]
        else:
            choices = [
                scene.reworded(item, f"with {name} {scene.question[item.start : item.end]}", name) for name in names
            ]
        raise unclear(f"“{item.text}” could mean {' or '.join(names[:8])} in {layer.name}. Which one?", choices)
    return tied[0].field


def unit_in_name(field: str) -> set[str]:
    """The words of a field's name that could be its unit."""
    return {word for form in forms_of(field) for word in form[1:] or form} | set(name_words(field)[1:])
