"""Decides what to say of the subject: a list, a count, a statistic, groups, a field, a share or a distance."""

import itertools
from typing import Any

from mapchat.geo.column import Column
from mapchat.geo.shapes import Kind
from mapchat.plan.v1 import AREA, LENGTH
from mapchat.planner.binding.binder import Bound, check_all_used
from mapchat.planner.binding.fields import time_field
from mapchat.planner.binding.ranked_first import bind_subject
from mapchat.planner.items import Item
from mapchat.planner.lexicon import lexicon
from mapchat.planner.phrase import Draft, Phrase
from mapchat.planner.plans import not_understood, unclear
from mapchat.planner.reporting.distances import asks_distance, distance_draft
from mapchat.planner.reporting.groups import groups_draft
from mapchat.planner.reporting.leftovers import Leftovers, check_one_field
from mapchat.planner.reporting.shares import asks_share, share_draft
from mapchat.planner.scene import Scene
from mapchat.planner.words import singulars


def draft_for(items: list[Item], scene: Scene) -> Draft:
    for item, following in itertools.pairwise(items):
        if "count" in item and "led" in following and not following["led"].any_of("soft", "layer"):
            raise not_understood(
                f"“{following.text}” asks for a part of a field's total, which the data does not hold."
            )
    if asks_distance(items):
        return distance_draft(items, scene)
    if asks_share(items):
        return share_draft(items, scene)
    return report_on(bind_subject(items, scene), scene)


def report_on(bound: Bound, scene: Scene) -> Draft:
    rest = Leftovers(bound, scene)
    draft = _Reporter(rest).draft()
    check_all_used(rest.items)
    return draft


class _Reporter:
    def __init__(self, rest: Leftovers) -> None:
        self._rest, self._subject = rest, rest.subject
        self._when = next((item for item in rest.items if item.tags.get("wh") == "when"), None)
        group, self._count = rest.take("group"), rest.take("count", "how_much")
        self._each = group is not None and _names_the_subject(group["group"], rest.subject)  # "beds per hospital"
        self._group = None if self._each else group
        self._figures = rest.take_figures()

    def draft(self) -> Draft:
        rest = self._rest
        group, figures = self._group_and_figures()
        ranked = rest.take("common") or rest.take("most", "best", "superlative")
        stat = rest.take_statistic()
        if group or (rest.take("breakdown") and figures) or (ranked and ("best" not in ranked or len(figures) > 1)):
            return groups_draft(rest, group, figures, stat, ranked)
        if ranked:
            rest.items.append(ranked)
        details, distinct = rest.take("details"), rest.take("distinct")
        if figures:
            return Draft(self._subject, self._of_fields(stat, distinct))
        return Draft(self._subject, self._of_features(stat, distinct, details))

    def _group_and_figures(self) -> tuple[Item | None, list[Item]]:
        """In "top 3 owners by beds" the groups come first, and "by" names their figure."""
        group, figures = self._group, self._figures
        if (
            self._rest.has("top", "sort")
            and figures
            and figures[0].plural
            and figures[0].start < (group or figures[-1]).start
        ):
            by = [group["group"]] if group and "count" not in group["group"] else []
            return figures[0].retagged(group=figures[0]), figures[1:] + by
        return group, figures

    def _of_features(self, stat: Item | None, distinct: Item | None, details: Item | None) -> dict[str, Any]:
        """The question names no field."""
        rest, kind, count = self._rest, self._subject.kind, self._count
        if self._when:
            return {"report": "field", "field": time_field(self._when, rest.layer, rest.scene)}
        if stat and stat["stat"] != "sum":
            raise unclear(f"The {stat.text} of what? Name a field.")
        if count and "how_much" in count and kind in (Kind.LINE, Kind.POLYGON):
            return {"report": "statistic", "statistic": "sum", "field": AREA if kind == Kind.POLYGON else LENGTH}
        if count and distinct and kind == Kind.LINE and (names := rest.layer.data.label_column):
            return {"report": "distinct", "field": names.name}
        if count or stat:
            return {"report": "count"}
        return {"report": "details" if details and self._subject.definite else self._list_or_locate()}

    def _list_or_locate(self) -> str:
        subject = self._subject
        if len(subject.spatial) != 1 or subject.scope != "view" or subject.order:
            return "list"
        test, held = subject.spatial[0]
        if test.relation != "contains" or test.negate or not held.definite:
            return "list"
        subject.scope = "view" if self._rest.scene.says_view else "layer"
        return "locate"

    def _of_fields(self, stat: Item | None, distinct: Item | None) -> dict[str, Any]:
        subject = self._subject
        fields = self._rest.fields(self._figures, "figure" if stat or self._count else "time" if self._when else "any")
        field, column = fields[0], self._rest.layer.columns.get(fields[0])
        numeric = field in (AREA, LENGTH) or (column is not None and (column.numbers is not None or column.empty))
        if distinct or (not numeric and column is not None and self._asks_for_values(column, fields)):
            check_one_field(fields, stat)
            return {"report": "distinct", "field": field}
        statistic = stat["stat"] if stat else self._implied_statistic(field) if numeric and len(fields) == 1 else None
        if statistic and not (subject.single and column is not None and subject.size == 1):
            check_one_field(fields)
            return {"report": "statistic", "statistic": statistic, "field": field}
        return {"report": "field", "field": field, "more_fields": tuple(fields[1:])}

    def _asks_for_values(self, column: Column, fields: list[str]) -> bool:
        """ "how many owners", or "what types": a field of text, of several features."""
        few_values = column.is_category and not self._each and len(fields) == 1
        return not self._subject.single and bool(self._count or few_values)

    def _implied_statistic(self, field: str) -> str | None:
        """ "the length of the roads" and "how many beds" are totals, though they do not say so."""
        subject, item = self._subject, self._figures[0]
        if self._each and not self._count:
            return None
        if field in (AREA, LENGTH) and (not item.plural or "unit" in item) and (subject.name or not subject.single):
            return "sum"
        if subject.single:
            return None
        people = singulars(item.words)[-1:] in lexicon().lists["size_fields"] and not subject.definite
        return "sum" if (self._count or people) and not self._each else item.tags.get("implied_stat")


def _names_the_subject(key: Item, subject: Phrase) -> bool:
    is_own_noun = bool(key.links("layer", subject.layer))
    return is_own_noun and (subject.kind == Kind.POLYGON or not key.links("field", subject.layer))
