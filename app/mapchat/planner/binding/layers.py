"""Decides which layer a noun phrase is about."""

from mapchat.geo.shapes import Kind
from mapchat.plan.nouns import plural_noun
from mapchat.planner.binding.attributes import rows_with, strongest
from mapchat.planner.binding.fields import has_field, is_kind_field
from mapchat.planner.items import Item, Link, best, first, layers_in
from mapchat.planner.lexicon import lexicon
from mapchat.planner.linking.schema_words import SYNONYM
from mapchat.planner.linking.vocabulary import PARTIAL
from mapchat.planner.phrase import Phrase
from mapchat.planner.plans import missing, not_understood, unclear
from mapchat.planner.scene import Scene
from mapchat.planner.words import singulars
from mapchat.project.map_layer import MapLayer

_DOMINANT = 2  # a layer wins a value by having this many times as many rows with it


def names_a_kind(item: Item) -> bool:
    """Whether an item that is some feature's name is here a layer, a field or a category."""
    top = item.links("name")[0].score
    capitalised = item.text[0].isupper() and item.start and top > 0.9 and not item.plural
    if capitalised or item.any_of("called", "quoted"):
        return False
    categories = [link for link in item.links("value") if item.plural or is_kind_field(link.field)]
    return any(link.score >= min(top, SYNONYM) for link in (*item.links("layer"), *item.links("field"), *categories))


def counts_people(item: Item) -> bool:
    words = singulars(item.words)[-1:]
    return words == ("population",) or ("population",) in lexicon().attributes.get(words, ())


def _is_sooner_a_value(noun: Item) -> bool:
    """Whether the word says what kind some other layer's features are, more plainly than it names a layer."""
    top = noun.links("layer")[0]
    return any(
        link.layer is not top.layer and is_kind_field(link.field) and link.score > top.score + 0.11
        for link in noun.links("value")
    )


def _describes(noun: Item, other: Item) -> bool:
    """Whether `noun` is here a field or a value of the layer that `other` names."""
    layers = layers_in(other.links("layer"))
    weaker = not layers & layers_in(best(noun.links("layer"))) or (
        noun.start < other.start and noun.links("layer")[0].score < 0.9
    )
    return weaker and bool(layers & layers_in(noun.links("field") + noun.links("value")))


def _could_name_a_layer(item: Item) -> bool:
    if "layer" not in item or "test" in item or _is_sooner_a_value(item):
        return False
    return "name" not in item or names_a_kind(item)


def _is_valued_elsewhere(noun: Item, others: list[Item]) -> bool:
    return any("name" not in other and not other.links("value", noun.links("layer")[0].layer) for other in others)


def _is_asked_field(noun: Item, others: list[Item]) -> bool:
    """ "street" in "what street is the hotel on"."""
    top = noun.links("layer")[0]
    valued = layers_in(link for other in others for link in other.links("value")) - {top.layer}
    return not noun.plural and top.score <= SYNONYM and bool(valued & layers_in(noun.links("field")))


class LayerChooser:
    def __init__(self, items: list[Item], scene: Scene, role: str) -> None:
        self._items, self._scene, self._role = items, scene, role

    def nouns(self) -> list[Item]:
        """The items that name the layer."""
        nouns = [item for item in self._items if _could_name_a_layer(item)]
        others = [item for item in self._items if item.any_of("value", "name") and item not in nouns]
        # "Places" and "points" name a layer only when nothing else does.
        nouns = [n for n in nouns if not ("thing" in n and (len(nouns) > 1 or _is_valued_elsewhere(n, others)))]
        for noun in [*nouns]:
            if any(other is not noun and _describes(noun, other) for other in nouns):
                nouns.remove(noun)
        return [noun for noun in nouns if not _is_asked_field(noun, others)]

    @property
    def mentions(self) -> list[Item]:
        """The items, with each test or grouping replaced by what it is about."""
        found = (item["test"].about if "test" in item else item.tags.get("group", item) for item in self._items)
        return [item for item in found if item]

    def fit(self, layer: MapLayer) -> int:
        """How many of the question's fields and values the layer has."""
        return sum(
            bool(item.links("value", layer) or has_field(item, layer)) for item in self.mentions if "layer" not in item
        )

    def best_fitting(self, layers: list[MapLayer]) -> list[MapLayer]:
        most = max(map(self.fit, layers))
        return [layer for layer in layers if self.fit(layer) == most]

    def suited(self, layers: list[MapLayer]) -> list[MapLayer]:
        """For a place, the polygon layers if there are any."""
        polygons = [layer for layer in layers if layer.shapes.kind == Kind.POLYGON]
        return polygons if self._role == "place" and polygons else layers

    @staticmethod
    def named_by_all(nouns: list[Item]) -> list[Link]:
        links = [link for link in nouns[-1].links("layer") if all(noun.links("layer", link.layer) for noun in nouns)]
        if not links:
            raise not_understood(
                f"I cannot tell how “{nouns[0].text}” and “{nouns[-1].text}” are meant to go together."
            )
        return links

    def by_nouns(self, nouns: list[Item]) -> MapLayer:
        """Of layers that fit as well, one that was just asked about wins, then one that is visible."""
        scene, links = self._scene, self.named_by_all(nouns)
        fitting = self.best_fitting([link.layer for link in links]) if links[0].score < 1 else layers_in(links)
        tied = [link.layer for link in best([link for link in links if link.layer in fitting])]
        if len(tied) > 1:
            shown = [layer for phrase in [*scene.referents(several=False)][:3] for layer in scene.layers_in(phrase)]
            tied = self.suited(
                [layer for layer in shown if layer in tied][:1] or [layer for layer in tied if layer.visible] or tied
            )
        if len(tied) > 1:
            choices = [scene.reworded(nouns[0], layer.name.replace("_", " ")) for layer in tied]
            raise unclear(
                f"“{nouns[0].text}” could mean {' or '.join(layer.name for layer in tied)}. Which one?", choices
            )
        return tied[0]

    def by_values(self, values: list[Item]) -> MapLayer:
        noun = next((item for item in reversed(values) if item.plural), values[-1])
        links = noun.links("value")
        links = [link for link in links if link.score > PARTIAL or len(layers_in(links)) == 1]
        if not links:
            raise missing(f"No layer is about “{noun.text}”. The layers are: {self._scene.layer_names}.")
        layers = self.best_fitting(self.suited([link.layer for link in links]))
        if any(item.tags.get("concept") == "size" for item in self._items):
            layers = [layer for layer in layers if layer.shapes.kind == Kind.POLYGON] or layers
        return self._dominant(noun, strongest([link for link in links if link.layer in layers], as_noun=True))

    def _dominant(self, noun: Item, tied: list[Link]) -> MapLayer:
        rivals = [link for link in tied if link.layer is not tied[0].layer]
        if rivals and rows_with(tied[0]) < _DOMINANT * rows_with(rivals[0]):
            names = list(dict.fromkeys(link.layer.name for link in tied))
            choices = [self._scene.reworded(noun, f"{noun.text} {name}", name) for name in names]
            raise unclear(f"“{noun.text}” is in both {' and '.join(names)}. Which one?", choices)
        return tied[0].layer

    def by_field(self, item: Item) -> MapLayer:
        links = item.links("field")
        if not links:
            raise missing(f"No layer has a field for “{item.text}”. The layers are: {self._scene.layer_names}.")
        links = [link for link in links if not link.column.empty] or links
        if counts_people(item):  # a hospital may have a POPULATION too, but nobody lives there
            units = {word for words in lexicon().lists["census_units"] for word in words}
            census = [link for link in links if self._scene.vocabulary(link.layer).own_words & units]
            links = census or [link for link in links if link.layer.shapes.kind == Kind.POLYGON] or links
        layers = list(dict.fromkeys(link.layer for link in best(links, margin=0.16)))
        if len(layers) > 1:
            choices = [
                self._scene.reworded(item, f"{item.text} of the {plural_noun(layer)}", layer.name) for layer in layers
            ]
            raise unclear(
                f"“{item.text}” is a field of {' and '.join(layer.name for layer in layers)}. Which one?", choices
            )
        return layers[0]

    def within(self, place: Phrase) -> MapLayer | None:
        """The layer that has what a polygon lacks, as in "the population of X"."""
        layer = place.layer
        if layer is None or place.kind != Kind.POLYGON:
            return None
        asked = [
            item
            for item in self._items
            if item.any_of("field", "value") and not item.any_of("name", "soft", "layer", "thing", "kind")
        ]
        lacking = [item for item in asked if not has_field(item, layer) and not item.links("value", layer)]
        if lacking and "value" in lacking[0]:
            return self.by_values(lacking)
        totalled = lacking and (first(self._items, "count", "stat", "how_much") or counts_people(lacking[0]))
        return self.by_field(lacking[0]) if totalled else None
