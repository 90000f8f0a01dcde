"""The items that binding a subject left over, from which its report is read."""

from mapchat.planner.binding.binder import Bound
from mapchat.planner.binding.fields import FIGURE_TAGS, field_of
from mapchat.planner.items import Item, first
from mapchat.planner.plans import not_understood, several_layers
from mapchat.planner.scene import Scene
from mapchat.project.map_layer import MapLayer


class Leftovers:
    def __init__(self, bound: Bound, scene: Scene) -> None:
        self.subject, self.items, self.scene = bound.phrase, [*bound.rest], scene

    @property
    def layer(self) -> MapLayer:
        if self.subject.layer is None:
            raise several_layers("the question about")
        return self.subject.layer

    def has(self, *tags: str) -> bool:
        return first(self.items, *tags) is not None

    def take(self, *tags: str) -> Item | None:
        """Every item with one of the tags says the same thing; the first is returned."""
        found = first(self.items, *tags)
        if found:
            tag = next(tag for tag in tags if tag in found)
            self.items = [item for item in self.items if item.tags.get(tag) != found[tag] and item is not found]
        return found

    def take_statistic(self) -> Item | None:
        """ "Total" beside another statistic adds nothing, as in "mean total population"."""
        stat, other = self.take("stat"), self.take("stat")
        if stat and other and "sum" not in (stat["stat"], other["stat"]):
            raise not_understood("I can give one statistic at a time. Ask for each in turn.")
        return other if other and other["stat"] != "sum" else stat

    def take_figures(self) -> list[Item]:
        """The items that name what to report."""
        figures = [item for at, item in enumerate(self.items) if self._is_figure(item, self.items[:at])]
        self.items = [item for item in self.items if item not in figures]
        # "the area in acres" and "how long in miles" each name one figure.
        measured = first(figures, "measure", "how") or first([item for item in figures if "unit" not in item], "field")
        figures = [item for item in figures if not ("unit" in item and measured and item is not measured)]
        others = [item for item in figures if item.words not in (("name",), ("names",))]
        has_names = self.subject.layer is not None and self.subject.layer.data.label_column is not None
        return others if has_names and (others or not self.subject.single) else figures

    def _is_figure(self, item: Item, before: list[Item]) -> bool:
        if "period" in item and first(self.items, "most", "common", "best"):
            return True
        if not item.any_of(*FIGURE_TAGS) or item.any_of("most", "best", "superlative", "stat"):
            return False
        if not item.any_of("soft", "thing", "ones", "breakdown", "details", "to", "only", "is", "view"):
            return True
        # A word that usually adds nothing, such as "lines", is a field if it is what the question asks for.
        links = item.links("field", self.subject.layer) if self.subject.layer else []
        asked = bool(first(before[-1:], "wh", "count", "stat", "best")) or self.subject.single
        return any(link.score > (0.8 if asked else 0.95) for link in links) and (asked or "thing" not in item)

    def fields(self, figures: list[Item], wanted: str) -> list[str]:
        return list(dict.fromkeys(field_of(item, self.layer, self.scene, wanted=wanted) for item in figures))


def check_one_field(fields: list[str], other: Item | None = None) -> None:
    if len(fields) > 1 or other:
        raise not_understood(f"I can work on one field at a time, and the question names {' and '.join(fields)}.")
