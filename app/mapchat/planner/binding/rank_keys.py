"""Decides what a ranking is by: a distance, a direction, a name, a field, or another layer's field."""

from mapchat.geo.shapes import Kind
from mapchat.plan.v1 import DISTANCE, LATITUDE, LONGITUDE, RELATED, Order
from mapchat.planner.binding.fields import field_of, figure_fields, has_field, name_field
from mapchat.planner.binding.names import named
from mapchat.planner.items import Item, first, layers_in, take
from mapchat.planner.phrase import Phrase
from mapchat.planner.plans import not_understood, several_layers, unclear
from mapchat.planner.scene import Scene
from mapchat.project.map_layer import MapLayer

_ADJACENT_CHARACTERS = 12  # how far after "largest" its field may start


def is_figure(item: Item, phrase: Phrase) -> bool:
    layer = phrase.layer
    if layer is None or not has_field(item, layer):
        return False
    columns = [link.column for link in item.links("field", layer)]
    return item.any_of("measure", "unit") or any(column.holds_figures or column.empty for column in columns)


class RankKey:
    """`lead` is the word that ranks, such as "largest". The items that name the key are taken out of `rest`."""

    def __init__(self, phrase: Phrase, lead: Item | None, rest: list[Item], scene: Scene) -> None:
        self._phrase, self._lead, self._rest, self._scene = phrase, lead, rest, scene

    def order(self, *, by_name: bool, near_first: bool, sorting: bool) -> Order:
        phrase, lead, group = self._phrase, self._lead, first(self._rest, "group")
        if phrase.order and phrase.order.by == RELATED:
            return phrase.order
        by_distance = group is not None and "how_far" in group["group"]
        if by_distance:
            take(self._rest, "group")
        if by_distance or near_first or (lead and "nearest" in lead):
            phrase.order_to = phrase.order_to or self._anchor()
            return Order(by=DISTANCE, to=0, descending=bool(lead and lead.tags.get("nearest") == "desc"))
        if lead and "compass" in lead:
            axis = LATITUDE if lead["compass"] in ("north", "south") else LONGITUDE
            return Order(by=axis, descending=lead["compass"] in ("north", "east"))
        if phrase.layer is None:
            raise several_layers("to be ranked")
        if group:
            return self._by_stated_key(group, phrase.layer, sorting=sorting)
        return Order(by=name_field(phrase.layer)) if by_name else self._by_nearby_key(phrase.layer, sorting=sorting)

    @property
    def _descending(self) -> bool:
        lead = self._lead
        if lead and "superlative" in lead:
            return bool(lead["superlative"].more)
        return lead is None or lead.tags.get("most", lead.tags.get("best")) == "desc"

    def _by_stated_key(self, group: Item, layer: MapLayer, *, sorting: bool) -> Order:
        """ "by beds" """
        key = group["group"]
        if (
            self._lead
            and not is_figure(key, self._phrase)
            and (key.any_of("layer", "kind") or key.links("field", layer))
        ):
            raise not_understood(f"I cannot rank within each group (“{group.text}”). Ask about one group at a time.")
        totals = [item for item in self._rest if item.tags.get("stat") == "sum" and item.start > group.start]
        self._rest[:] = [item for item in self._rest if item not in (group, *totals)]
        field = field_of(key, layer, self._scene, wanted="figure")
        textual = field in layer.columns and not layer.columns[field].holds_figures
        return Order(by=field, descending=self._descending and not (textual and sorting))

    def _by_nearby_key(self, layer: MapLayer, *, sorting: bool) -> Order:
        """ "most beds", "where enrollment is highest", or just "oldest"."""
        lead, key = self._lead, self._key_beside()
        elsewhere = layers_in(key.links("field")) if key and not has_field(key, layer) else set()
        if key and len(elsewhere) == 1 and layer.shapes.kind == Kind.POLYGON:
            return self._by_total_within(key, elsewhere.pop())
        key = key or self._implied_key(layer, sorting=sorting)
        wanted = "time" if lead and lead.tags.get("concept") == "time" else "figure"
        field = field_of(key, layer, self._scene, wanted=wanted)
        column = layer.columns.get(field)
        if column is not None and not column.empty and not column.holds_figures:
            raise not_understood(f"{field} in {layer.name} holds text, so it has no highest or lowest.")
        return Order(by=field, descending=self._descending)

    def _by_total_within(self, key: Item, other: MapLayer) -> Order:
        """ "the county with the most beds" """
        self._phrase.order_to = Phrase(other, "view" if self._descending else "layer")
        field = field_of(key, other, self._scene, wanted="figure")
        return Order(by=RELATED, to=0, descending=self._descending, statistic="sum", field=field)

    def _implied_key(self, layer: MapLayer, *, sorting: bool) -> Item:
        """A superlative names its own key, in "the largest" and in "largest first" alike."""
        if self._lead and "superlative" in self._lead:
            return self._lead
        said = self._scene.question.lower()
        if sorting and not self._lead and ("est first" in said or "est to" in said):
            concept = "time" if "newest" in said or "oldest" in said else "size"
            return Item("", len(said), len(said), (), {"concept": concept})
        raise unclear("Ranked by what?", [self._scene.extended(f"by {name}", name) for name in figure_fields(layer)])

    def _key_beside(self) -> Item | None:
        lead, rest = self._lead, self._rest
        options = self._figure_after()
        if lead and "superlative" in lead:
            options = self._times(lead) if lead["concept"] == "time" else [o for o in options if self._suits(lead, o)]
        elif not options:
            before = rest[: rest.index(lead)] if lead else rest
            options = [item for item in reversed(before) if is_figure(item, self._phrase)]
        if not options:
            return None
        counts = [item for item in rest if lead and "count" in item and item.start > lead.start]
        rest[:] = [item for item in rest if item not in (options[0], *counts)]
        return options[0]

    def _figure_after(self) -> list[Item]:
        """The next word, if it could be a key. "largest total population" has the same one as without "total"."""
        following = self._rest[self._rest.index(self._lead) + 1 :] if self._lead else self._rest
        after = [item for item in following if not item.any_of("of", "count") or "field" in item]
        if self._lead and after and after[0].tags.get("stat") == "sum" and "field" not in after[0]:
            self._rest.remove(after.pop(0))
        return [item for item in after[:1] if item.any_of("field", "measure", "unit") and "thing" not in item]

    def _times(self, lead: Item) -> list[Item]:
        """The field in "most recently inspected" or "inspected most recently"."""
        return [
            item
            for item in self._rest
            if item is not lead
            and any(link.column.holds_figures for link in item.links("field", self._phrase.layer))
            and (item.start > lead.start or item.after_verb or "soft" in item)
        ]

    def _suits(self, lead: Item, key: Item) -> bool:
        """ "largest" goes with any figure, but "deepest" only with the depth."""
        own, named = (item.links("field", self._phrase.layer)[:1] for item in (lead, key))
        adjacent = is_figure(key, self._phrase) and key.start - lead.end < _ADJACENT_CHARACTERS
        return adjacent and (lead["concept"] in ("size", "length") or not own or named == own)

    def _anchor(self) -> Phrase:
        """What "nearest" is measured from when no "to" says so."""
        scene = self._scene
        if name := take(self._rest, "name"):
            return named(name, scene)
        if anchor := next(iter(self._phrase.targets("near")), None) or scene.implied_anchor(unless=self._phrase):
            return anchor
        word = first(self._rest, "nearest")
        raise unclear(
            f"{word.text.capitalize() if word else 'Nearest'} to what? "
            "Name a feature, select one, or right-click the map to drop a pin.",
            [scene.extended("to the centre of the view", "the centre of the view")],
        )
