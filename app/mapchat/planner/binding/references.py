"""What "those", "it", "the second one" and "the selected ones" stand for."""

from itertools import takewhile

from mapchat.geo.shapes import Kind
from mapchat.planner.binding.layers import LayerChooser
from mapchat.planner.items import RANK_TAGS, Item, first
from mapchat.planner.phrase import Phrase
from mapchat.planner.plans import Decline, not_understood, unclear
from mapchat.planner.scene import Scene
from mapchat.project.map_layer import MapLayer

_TAKE_NO_NOUN = ("it", "them", "they", "its", "their")


def nothing_earlier(said: str) -> Decline:
    return unclear(
        f"What does “{said}” mean? There is no earlier answer that it could refer to. Name a layer or a feature."
    )


def ordinal_skip(ordinal: Item, phrase: Phrase) -> int:
    """How many features "the second" or "the last" skips."""
    number = int(ordinal["ordinal"])
    if phrase.size is None and number < 0:
        raise not_understood("“The last” needs an earlier list to refer to.")
    if phrase.size is not None and not (number <= phrase.size > 0):
        raise unclear(f"The earlier answer has {phrase.size}, so there is no {ordinal.text}. Which one do you mean?")
    return (phrase.size or 0) - 1 if number < 0 else number - 1


class References:
    def __init__(self, items: list[Item], scene: Scene, role: str, chooser: LayerChooser) -> None:
        self._items, self._scene, self._role, self._chooser = items, scene, role, chooser

    def pointer(self) -> Item | None:
        """The item that points at the selection or at an earlier answer."""
        return first(self._items, "selected") or next(
            (item for at, item in enumerate(self._items) if self._looks_back(at)), None
        )

    def _looks_back(self, at: int) -> bool:
        """A pronoun that comes after the question's own noun usually just repeats that noun."""
        item, before, after = self._items[at], self._items[:at], self._items[at + 1 : at + 2]
        ranks = "ordinal" in item and first(after, *RANK_TAGS)
        if ranks or not item.any_of("pronoun", "ordinal"):
            return False
        nouns = [other for other in before if _is_own_noun(other, listed=bool(first(before, "and")))]
        if not nouns or self._is_a_place(item, nouns):
            return True
        return "of" in before[-1] and "value" in nouns[-1] and bool(first(before, "stat", "count", "wh"))

    def _is_a_place(self, pronoun: Item, nouns: list[Item]) -> bool:
        """ "how many hospitals does it have" """
        layers = self._scene.layers_of(pronoun)
        if not layers or pronoun.words[0] in ("them", "their", "its") or pronoun.pause:
            return False
        return all(
            layer.shapes.kind == Kind.POLYGON and not any(noun.links("layer", layer) for noun in nouns)
            for layer in layers
        )

    def beside(self, pointer: Item) -> list[Item]:
        """The words that go with it: "those three stations", "the hospitals I selected"."""
        at = self._items.index(pointer)
        if "selected" in pointer:
            return self._items[max(at - 1, 0) : at + 4]
        following = (
            item for item in self._items[at + 1 : at + 4] if not item.article and pointer.words[0] not in _TAKE_NO_NOUN
        )
        return list(takewhile(lambda item: item.any_of("layer", "value", "number", "ones", "thing"), following))

    def selection(self, wanted: set[MapLayer]) -> Phrase:
        """Of the `wanted` layers, if any are."""
        selection, layers = self._scene.snapshot.selection, self._scene.layers_in(Phrase(scope="selection"))
        if not layers:
            raise unclear("Nothing is selected. Click a feature or drag a box on the map, then ask again.")
        fitting = [layer for layer in layers if layer in wanted or not wanted]
        if not fitting:
            return Phrase(self._topmost(wanted), "selection", size=0)
        fitting = self._chooser.best_fitting(self._chooser.suited(fitting))
        if len(fitting) == 1:
            return Phrase(fitting[0], "selection", size=len(selection.rows(fitting[0].id)))
        if len(fitting) < len(layers):
            return Phrase(fitting[0], "selection", plus=[Phrase(layer, "selection") for layer in fitting[1:]])
        return Phrase(scope="selection", size=len(selection))

    def _topmost(self, layers: set[MapLayer]) -> MapLayer:
        return next(layer for layer in self._scene.snapshot.layers if layer in layers)

    def earlier(self, pronoun: Item, wanted: set[MapLayer], kind: Item | None) -> Phrase:
        """With a noun, the last answer about the `wanted` layers, or about that `kind` of feature in them."""
        scene, word = self._scene, pronoun.words[0]
        shown = next(iter(self._candidates(pronoun, wanted, kind)), None)
        selected = set(scene.layers_in(Phrase(scope="selection")))
        if _points_at_the_map(word, shown) and (wanted & selected if wanted else selected):
            return self.selection(wanted)
        if shown is None:
            if wanted and word == "these":
                return Phrase(self._topmost(wanted))
            raise nothing_earlier(pronoun.text)
        if word == "it" and shown.size == 0:
            raise unclear("What does “it” mean? The last answer found nothing. Name a feature, or select one.")
        if word == "it" and len(scene.snapshot.selection) == 1 and (shown.size or 0) > 1 and not shown.name:
            raise unclear(
                f"Is “it” the selected feature, or the {shown.size:,} shown earlier?",
                [scene.reworded(pronoun, "the selected feature"), scene.reworded(pronoun, "those")],
            )
        fitting = [layer for layer in scene.layers_in(shown) if self._chooser.fit(layer)]
        return shown.copy(layer=fitting[0], size=None) if shown.layer is None and len(fitting) == 1 else shown

    def _candidates(self, pronoun: Item, wanted: set[MapLayer], kind: Item | None) -> list[Phrase]:
        options = list(self._scene.referents(several=pronoun.tags.get("pronoun") != "one"))
        if not wanted:
            return options[1:] if self._means_the_polygon(options) else options
        options = [
            option.copy(layer=layer, size=option.size if option.layer else None)
            for option in options
            for layer in self._scene.layers_in(option)
            if layer in wanted
        ]
        return [option for option in options if kind and self._was_about(option, kind)] or options

    def _means_the_polygon(self, options: list[Phrase]) -> bool:
        """After "which POLYGON is it in?", "it" is still the feature, unless the question suits the polygon better."""
        query = self._scene.answered[0].answer.query if len(options) > 1 else None
        if query is None or query.report != "locate":
            return False
        feature, polygon = (
            (self._role == "place" and o.kind == Kind.POLYGON, self._chooser.fit(o.layer) if o.layer else 0)
            for o in options[:2]
        )
        return polygon > feature or any("layer" in item and item.plural for item in self._items)

    def _was_about(self, option: Phrase, kind: Item) -> bool:
        query = next((turn.answer.query for turn in self._scene.turns if turn.number == option.ref), None)
        values = {value for link in kind.links("value") for value in link.values}
        return query is not None and (
            query.subject.scope == "turn" or any(test.value in values for test in query.subject.where)
        )


def _points_at_the_map(word: str, shown: Phrase | None) -> bool:
    """ "This" is the selection. So are "it" and "these", when no answer has shown anything for them to mean."""
    return word == "this" or (word in ("it", "its", "these") and (shown is None or shown.size == 0))


def _is_own_noun(item: Item, *, listed: bool) -> bool:
    if not item.any_of("layer", "value", "name") or item.any_of("thing", "explicit"):
        return False
    return "field" not in item or ("layer" in item and (item.plural or listed))
