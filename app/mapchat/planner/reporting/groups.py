"""Questions that ask for a figure by value, by period or per polygon."""

from typing import Any

from mapchat.geo.shapes import Kind
from mapchat.plan.v1 import COMPUTED_TITLES
from mapchat.planner.binding.binder import bind_target
from mapchat.planner.binding.fields import field_of, time_field
from mapchat.planner.items import Item, Link, best, means_more, statistic_of
from mapchat.planner.linking.schema_words import holds_times
from mapchat.planner.phrase import Draft
from mapchat.planner.plans import not_understood, unclear
from mapchat.planner.reporting.leftovers import Leftovers, check_one_field
from mapchat.project.map_layer import MapLayer


def groups_draft(
    rest: Leftovers, group: Item | None, figures: list[Item], stat: Item | None, ranked: Item | None
) -> Draft:
    """Without a `group` ("by type"), the first of the figures is what to group by."""
    layer = rest.layer
    rest.take("breakdown")
    rest.take("sort")
    if group is None and not figures:
        raise unclear(f"“{ranked.text if ranked else 'Grouped'}” by which field?")
    key = group["group"] if group else figures.pop(0)
    figures = [item for item in figures if not ("kind" in item and "kind" in key)]
    draft = Draft(rest.subject, {"report": "groups"})
    if polygons := _polygons_meant(key, layer):
        draft.per = bind_target([key.retagged(layer=polygons)], rest.scene, "place")
    elif _means_a_period(key, layer):
        draft.options |= _by_period(key, figures, rest)
    else:
        draft.options["group_by"] = _by_value(key, group or key, rest)
    # "maximum beds by type" is each group's figure, where "which type has the most beds" ranks the groups.
    extreme = ranked if ranked and "best" in ranked and group and not rest.has("top", "number") else None
    draft.options |= _figure(figures, stat, extreme, draft.options.get("group_by"), rest)
    draft.options |= _order(None if extreme else ranked, rest)
    return draft


def _polygons_meant(key: Item, layer: MapLayer) -> list[Link]:
    """Another layer's polygons, unless a field of the subject's own fits the word much better."""
    polygons = [
        link for link in best(key.links("layer")) if link.layer.shapes.kind == Kind.POLYGON and link.layer is not layer
    ]
    own = key.links("field", layer)
    return [] if polygons and own and own[0].score > polygons[0].score + 0.1 else polygons


def _means_a_period(key: Item, layer: MapLayer) -> bool:
    """Not if the layer has a plain field called "year" or "month"."""
    own = key.links("field", layer)
    return "period" in key and not (own and own[0].score > 0.95 and own[0].column.dates is None)


def _by_period(key: Item, figures: list[Item], rest: Leftovers) -> dict[str, Any]:
    """A field of dates among the figures is the one meant, and is taken out of them."""
    layer = rest.layer
    dated = [item for item in figures if any(holds_times(link.column) for link in item.links("field", layer))]
    figures[:] = [item for item in figures if item not in dated]
    if dated:
        field = field_of(dated[0], layer, rest.scene, wanted="time")
    else:
        field = time_field(key, layer, rest.scene, needs_day=key["period"] == "month")
    return {"group_by": field, "period": key["period"] if layer.columns[field].dates is not None else None}


def _by_value(key: Item, said: Item, rest: Leftovers) -> str:
    field = field_of(key, rest.layer, rest.scene, wanted="category")
    if field in COMPUTED_TITLES:
        raise not_understood(f"I cannot work out a rate or group “{said.text}”.")
    return field


def _figure(
    figures: list[Item], stat: Item | None, extreme: Item | None, group_by: str | None, rest: Leftovers
) -> dict[str, Any]:
    fields = [field for field in rest.fields(figures, "figure") if field != group_by]
    check_one_field(fields)
    if fields:
        word = extreme or stat
        statistic = statistic_of(word) if word else figures[0].tags.get("implied_stat", "sum")
        return {"field": fields[0], "statistic": statistic}
    if stat and stat["stat"] != "sum":
        raise not_understood(
            f"I cannot take the {stat.text} of counts across groups. Ask for the counts, or name a field."
        )
    return {}


def _order(ranked: Item | None, rest: Leftovers) -> dict[str, Any]:
    top, direction = rest.take("top"), rest.take("direction")
    if word := ranked or top:
        number = rest.take("number")
        return {"top": int(number["number"]) if number else 1, "ascending": not means_more(word)}
    return {"ascending": direction["direction"] == "asc"} if direction else {}
