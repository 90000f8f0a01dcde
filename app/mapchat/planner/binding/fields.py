"""Decides which field of a layer an item means."""

from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.geo.text import name_words
from mapchat.plan.units import UNITS
from mapchat.plan.v1 import AREA, LENGTH
from mapchat.planner.items import Item, Link, best
from mapchat.planner.lexicon import lexicon
from mapchat.planner.linking.schema_words import forms_of, holds_times, is_years
from mapchat.planner.plans import Decline, missing, unclear
from mapchat.planner.scene import Scene
from mapchat.project.fields import field_list
from mapchat.project.map_layer import MapLayer

FIGURE_TAGS = ("field", "measure", "unit", "how", "kind")
_AGE_FIELDS = (("built",), ("installed",), ("opened",))
# When a record was loaded or checked says nothing of the thing itself.
_BOOKKEEPING = ("load", "source", "val", "edit", "updat", "modif")


def _no_such_field(layer: MapLayer, said: str) -> Decline:
    return missing(f"{layer.name} has no field for “{said}”. Its fields are: {field_list(layer)}.")


def name_field(layer: MapLayer) -> str:
    if layer.data.label_column is None:
        raise _no_such_field(layer, "name")
    return layer.data.label_column.name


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


def figure_fields(layer: MapLayer) -> list[str]:
    """The fields to offer when a question compares or ranks, and does not say by what."""
    return [c.name for c in layer.columns.values() if c.numbers is not None and not c.is_identifier and not c.empty]


def field_of(item: Item, layer: MapLayer, scene: Scene, *, wanted: str = "any") -> str:
    """`wanted` is "figure" for numbers or dates, "time" for dates or years, or "category"."""
    links, concept = item.links("field", layer), item.tags.get("concept")
    if not _outranks_a_measure(links, wanted) and (computed := computed_field(item, layer)):
        return computed
    if not links and concept == "time":
        return time_field(item, layer, scene)
    links = links or _implied_fields(item, layer, scene)
    if links:
        fitting = [link for link in links if _fits(link.column, wanted)] or links
        return _one_of(fitting, item, scene, replaces=not concept)
    if item.any_of("measure", "unit") or concept in ("size", "length"):
        made_of = (layer.data.geometry_type or "row").lower().removesuffix("string")
        raise missing(
            f"“{item.text}” cannot be measured on {layer.name}, which is made of {made_of}s. "
            f"Its fields are: {field_list(layer)}."
        )
    raise _no_such_field(layer, item.text)


def _outranks_a_measure(links: list[Link], wanted: str) -> bool:
    """A field of categories that is called "area" is not the shape's area."""
    if wanted == "category":
        return any(link.column.numbers is None for link in links)
    return wanted == "any" and any(link.sure and link.column.is_category for link in links)


def _implied_fields(item: Item, layer: MapLayer, scene: Scene) -> list[Link]:
    """What "largest", "tallest" or "kind" could mean in a layer that has no field of that name."""
    concept, measure = item.tags.get("concept"), item.tags.get("measure")
    if concept == "size" or (measure == AREA and "area" not in item.words):
        areas = _stand_ins(layer, scene, [("acre",), ("area",), ("size",)])
        return areas or _stand_ins(layer, scene, lexicon().lists["size_fields"])
    if concept == "height":
        return _stand_ins(layer, scene, [("floor",)])
    if concept == "length" or measure == LENGTH:
        return _stand_ins(layer, scene, [("length",)])
    return [Link(layer, 1, name) for name in layer.columns if "kind" in item and is_kind_field(name)]


def is_kind_field(name: str) -> bool:
    return lexicon().has("kind_fields", name.lower())


def _stand_ins(layer: MapLayer, scene: Scene, concepts: list[tuple[str, ...]]) -> list[Link]:
    vocabulary = scene.vocabulary(layer)
    found = [link for concept in concepts for link in best(vocabulary.as_field(concept))]
    return [
        Link(layer, 1, name)
        for name in dict.fromkeys(link.field for link in found)
        if layer.columns[name].numbers is not None
    ]


def _fits(column: Column, wanted: str) -> bool:
    if wanted == "time":
        return holds_times(column)
    if wanted == "figure":
        return column.holds_figures
    return wanted != "category" or column.is_category or column.distinct < 30


def time_field(item: Item, layer: MapLayer, scene: Scene, *, needs_day: bool = False) -> str:
    """The field that "after 2010" or "oldest" means, when none is named."""
    timed = [column for column in layer.columns.values() if _dates_the_feature(column, needs_day=needs_day)]
    if not timed:
        raise missing(f"{layer.name} has no date or year for “{item.text}”. Its fields are: {field_list(layer)}.")
    likeliest = [column for column in timed if name_words(column.name) == ["year"]]
    if item.tags.get("concept") == "time":
        for concept in _AGE_FIELDS:
            aged = {link.field for link in scene.vocabulary(layer).as_field(concept)}
            if name := next((column.name for column in timed if column.name in aged), None):
                return name
        likeliest = [column for column in timed if column.dates is not None] if likeliest else []
    return _one_of([Link(layer, 1, column.name) for column in likeliest or timed], item, scene, replaces=False)


def _dates_the_feature(column: Column, *, needs_day: bool) -> bool:
    timed = column.dates is not None or (is_years(column) and not needs_day)
    return timed and not any(word.startswith(_BOOKKEEPING) for word in name_words(column.name))


def _one_of(links: list[Link], item: Item, scene: Scene, *, replaces: bool) -> str:
    tied = best(links)
    layer = tied[0].layer
    if len(tied) > 1 and not all(link.column.array.equals(tied[0].column.array) for link in tied):
        names = [layer.title(link.field) for link in tied]
        if replaces:
            choices = [scene.reworded(item, name) for name in names]
        elif "superlative" in item:
            rank = "highest" if item["superlative"].more else "lowest"
            choices = [scene.reworded(item, f"{rank} {name}", name) for name in names]
        else:
            choices = [scene.reworded(item, f"with {name} {scene.typed(item)}", name) for name in names]
        raise unclear(f"“{item.text}” could mean {' or '.join(names[:8])} in {layer.name}. Which one?", choices)
    return tied[0].field


def unit_in_name(field: str) -> set[str]:
    """The words of a field's name that could be its unit."""
    return {word for form in forms_of(field) for word in form[1:] or form} | set(name_words(field)[1:])
