"""Decides what to say of the subject: a list, a count, a statistic, groups, a field, a share or a distance."""

import itertools
from typing import Any

from mapchat.geo.shapes import Kind
from mapchat.planner.binder import Bound, bind, bind_target, check_all_used
from mapchat.planner.distances import asks_distance, distance_draft
from mapchat.planner.fields import FIGURE_TAGS, field_of, time_field
from mapchat.planner.items import Item, best, first, means_more
from mapchat.planner.lexicon import lexicon
from mapchat.planner.phrase import Draft
from mapchat.planner.plans import not_understood, unclear
from mapchat.planner.scene import Scene
from mapchat.planner.schema_words import is_years
from mapchat.planner.shares import share_draft
from mapchat.planner.words import singulars
from mapchat.project.map_layer import MapLayer
from mapchat.query.fields import COMPUTED_TITLES
from mapchat.query.model import AREA, LENGTH


def draft_for(items: list[Item], scene: Scene) -> Draft:
    for item, following in itertools.pairwise(items):
        if (
            "count" in item
            and "led" in following
            and "soft" not in following["led"]
            and "layer" not in following["led"]
        ):
            raise not_understood(
                f"“{following.text}” asks for a part of a field's total, which the data does not hold."
            )
    if asks_distance(items):
        return distance_draft(items, scene)
    if first(
        [item for item in items if "field" not in item or len(item.words) == 1], "share"
    ) and not _share_is_a_field(items):
        return share_draft(items, scene)
    return report_on(bind(items, scene), scene)


def _share_is_a_field(items: list[Item]) -> bool:
    at = next(at for at, item in enumerate(items) if "share" in item)
    return bool(first(items[:at], "most", "best", "stat", "superlative")) and "field" in items[at]


def report_on(bound: Bound, scene: Scene) -> Draft:
    return _Reporter(bound, scene).draft()


class _Reporter:
    def __init__(self, bound: Bound, scene: Scene) -> None:
        self._subject, self._rest, self._scene = bound.phrase, [*bound.rest], scene
        self._each = False  # whether it asks for each feature's own value

    def _take(self, *tags: str) -> Item | None:
        """Every item with one of the tags says the same thing; the first is returned."""
        found = first(self._rest, *tags)
        if found:
            tag = next(tag for tag in tags if tag in found)
            self._rest = [item for item in self._rest if item.tags.get(tag) != found[tag] and item is not found]
        return found

    @property
    def _layer(self) -> MapLayer:
        if self._subject.layer is None:
            raise unclear("Those features are in several layers. Which layer is the question about?")
        return self._subject.layer

    def draft(self) -> Draft:
        draft = Draft(self._subject)
        draft.options = self._options(draft)
        check_all_used(self._rest)
        return draft

    def _options(self, draft: Draft) -> dict[str, Any]:
        subject = self._subject
        when = next((item for item in self._rest if item.tags.get("wh") == "when"), None)
        group, count = self._take("group"), self._take("count", "how_much")
        if (
            group and group["group"].links("layer", subject.layer) and not group["group"].links("field", subject.layer)
        ) or (
            group and subject.layer and group["group"].links("layer", subject.layer) and subject.kind == Kind.POLYGON
        ):
            self._each, group = True, None  # "beds per hospital"
        figures = self._figures()
        if (
            first(self._rest, "top", "sort")
            and figures
            and figures[0].plural
            and figures[0].start < (group or figures[-1]).start
        ):
            # In "top 3 owners by beds" the groups come first, and "by" names their figure.
            by = [group["group"]] if group and "count" not in group["group"] else []
            group, figures = figures[0].retagged(group=figures[0]), figures[1:] + by
        ranked = self._take("common") or self._take("most", "best", "superlative")
        stat = self._take("stat")
        if other := first(self._rest, "stat"):
            if "sum" not in (stat and stat["stat"], other["stat"]):
                raise not_understood("I can give one statistic at a time. Ask for each in turn.")
            stat = stat if other["stat"] == "sum" else other
            self._take("stat")
        if (
            group
            or (self._take("breakdown") and figures)
            or (ranked and "best" not in ranked)
            or (ranked and len(figures) > 1)
        ):
            return self._groups(draft, group, figures, stat, ranked)
        if ranked:
            self._rest.append(ranked)
        details, distinct = self._take("details"), self._take("distinct")
        if not figures and when:
            return {"report": "field", "field": time_field(when, self._layer, self._scene)}
        if not figures:
            if stat and stat["stat"] != "sum":
                raise unclear(f"The {stat.text} of what? Name a field.")
            if count and "how_much" in count and subject.kind in (Kind.LINE, Kind.POLYGON):
                return {
                    "report": "statistic",
                    "statistic": "sum",
                    "field": AREA if subject.kind == Kind.POLYGON else LENGTH,
                }
            if distinct and count and subject.kind == Kind.LINE and subject.layer and subject.layer.data.label_column:
                return {"report": "distinct", "field": subject.layer.data.label_column.name}
            return {
                "report": "count" if count or stat else "details" if details and subject.definite else self._plain()
            }
        fields = list(
            dict.fromkeys(
                self._field(item, "figure" if stat or count else "time" if when else "any") for item in figures
            )
        )
        return self._of_fields(fields, figures[0], count, stat, distinct)

    def _plain(self) -> str:
        subject = self._subject
        holders = [target for test, target in subject.spatial if test.relation == "contains" and not test.negate]
        if (
            len(holders) == len(subject.spatial) == 1
            and holders[0].definite
            and subject.scope == "view"
            and not subject.order
        ):
            if holders[0].kind != Kind.LINE or not self._scene.says_view:
                subject.scope = "layer" if not self._scene.says_view else "view"
            return "locate"
        return "list"

    def _figures(self) -> list[Item]:
        """The items that name what to report, which are taken out of the rest."""
        figures = [item for at, item in enumerate(self._rest) if self._is_figure(item, self._rest[:at])]
        self._rest = [item for item in self._rest if item not in figures]
        # "the area in acres" and "how long in miles" each name one figure.
        measured = first(figures, "measure", "how") or first([item for item in figures if "unit" not in item], "field")
        figures = [item for item in figures if not ("unit" in item and measured and item is not measured)]
        others = [item for item in figures if item.words not in (("name",), ("names",))]
        has_names = self._subject.layer is not None and self._subject.layer.data.label_column is not None
        return others if has_names and (others or not self._subject.single) else figures

    def _is_figure(self, item: Item, before: list[Item]) -> bool:
        if "period" in item and first(self._rest, "most", "common", "best"):
            return True
        if not item.any_of(*FIGURE_TAGS) or item.any_of("most", "best", "superlative", "stat"):
            return False
        if not item.any_of("soft", "thing", "ones", "breakdown", "details", "to", "only", "is", "view"):
            return True
        # A word that usually adds nothing, such as "lines", is a field if it is what the question asks for.
        links = item.links("field", self._subject.layer) if self._subject.layer else []
        asked = bool(first(before[-1:], "wh", "count", "stat", "best")) or self._subject.single
        return any(link.score > (0.8 if asked else 0.95) for link in links) and (asked or "thing" not in item)

    def _field(self, item: Item, wanted: str) -> str:
        return field_of(item, self._layer, self._scene, wanted=wanted)

    def _of_fields(
        self, fields: list[str], item: Item, count: Item | None, stat: Item | None, distinct: Item | None
    ) -> dict[str, Any]:
        subject, field = self._subject, fields[0]
        column = self._layer.columns.get(field)
        numeric = field in (AREA, LENGTH) or (column is not None and (column.numbers is not None or column.empty))
        statistic = stat["stat"] if stat else None
        if distinct or (
            not numeric
            and column is not None
            and not subject.single
            and (count or (column.is_category and not self._each and len(fields) == 1))
        ):
            self._no_more(fields, stat)
            return {"report": "distinct", "field": field}
        if statistic is None and numeric and len(fields) == 1 and not (self._each and not count):
            whole = (
                field in (AREA, LENGTH) and (not item.plural or "unit" in item) and (subject.name or not subject.single)
            )
            people = singulars(item.words)[-1:] in lexicon().lists["size_fields"] and not subject.definite
            if whole or (not subject.single and (count or people) and not self._each):
                statistic = "sum"
            elif not subject.single:
                statistic = item.tags.get("implied_stat")
        if statistic and not (subject.single and column is not None and subject.size == 1):
            self._no_more(fields)
            return {"report": "statistic", "statistic": statistic, "field": field}
        return {"report": "field", "field": field, "more_fields": tuple(fields[1:])}

    @staticmethod
    def _no_more(fields: list[str], other: Item | None = None) -> None:
        if len(fields) > 1 or other:
            raise not_understood(f"I can work on one field at a time, and the question names {' and '.join(fields)}.")

    def _groups(
        self, draft: Draft, group: Item | None, figures: list[Item], stat: Item | None, ranked: Item | None
    ) -> dict[str, Any]:
        layer = self._layer
        self._take("breakdown")
        self._take("sort")
        if group is None and not figures:
            raise unclear(f"“{ranked.text if ranked else 'Grouped'}” by which field?")
        key = group["group"] if group else figures.pop(0)
        figures = [item for item in figures if not ("kind" in item and "kind" in key)]
        options: dict[str, Any] = {"report": "groups"}
        polygons = [
            link.layer
            for link in best(key.links("layer"))
            if link.layer.shapes.kind == Kind.POLYGON and link.layer is not layer
        ]
        own = key.links("field", layer)
        if polygons and not (own and own[0].score > key.links("layer", polygons[0])[0].score + 0.1):
            draft.per = bind_target(
                [key.retagged(layer=[link for link in key["layer"] if link.layer in polygons])], self._scene, "place"
            )
        elif "period" in key and not (own and own[0].score > 0.95 and layer.columns[own[0].field].dates is None):
            dated = [
                item
                for item in figures
                if any(link.column.dates is not None or is_years(link.column) for link in item.links("field", layer))
            ]
            field = (
                self._field(dated[0], "time")
                if dated
                else time_field(key, layer, self._scene, needs_day=key["period"] == "month")
            )
            figures = [item for item in figures if item not in dated]
            options |= {"group_by": field, "period": key["period"] if layer.columns[field].dates is not None else None}
        else:
            options["group_by"] = self._field(key, "category")
            if options["group_by"] in COMPUTED_TITLES:
                raise not_understood(f"I cannot work out a rate or group “{(group or key).text}”.")
        fields = list(dict.fromkeys(self._field(item, "figure") for item in figures))
        fields = [field for field in fields if field != options.get("group_by")]
        self._no_more(fields)
        extreme = ranked and "best" in ranked and group is not None and not first(self._rest, "top", "number")
        if fields:
            implied = figures[0].tags.get("implied_stat", "sum")
            statistic = (
                ("max" if ranked["best"] == "desc" else "min")
                if extreme and ranked
                else stat["stat"]
                if stat
                else implied
            )
            options |= {"field": fields[0], "statistic": statistic}
        elif stat and stat["stat"] != "sum":
            raise not_understood(
                f"I cannot take the {stat.text} of counts across groups. Ask for the counts, or name a field."
            )
        top, number, direction = self._take("top"), self._take("number"), self._take("direction")
        if (ranked and not extreme) or top:
            word = ranked or top
            assert word
            more = means_more(word)
            options |= {"top": int(number["number"]) if number else 1, "ascending": not more}
        elif number:
            self._rest.append(number)
        elif direction:
            options["ascending"] = direction["direction"] == "asc"
        return options
