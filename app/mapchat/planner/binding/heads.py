"""Finds what a noun phrase is about: a layer, named features, an earlier answer, the selection or a point."""

from dataclasses import dataclass, field, replace

from mapchat.geo.shapes import Kind
from mapchat.plan.nouns import plural_noun
from mapchat.plan.v1 import MAX_STEPS
from mapchat.planner.binding.fields import FIGURE_TAGS, has_field
from mapchat.planner.binding.layers import LayerChooser, counts_people, names_a_kind
from mapchat.planner.binding.names import named
from mapchat.planner.binding.references import References, ordinal_skip
from mapchat.planner.items import Item, Link, first, layers_in, places_in
from mapchat.planner.phrase import Phrase
from mapchat.planner.plans import unclear
from mapchat.planner.scene import Scene
from mapchat.planner.words import singulars
from mapchat.project.map_layer import MapLayer

_MOST_LAYERS_AT_ONCE = MAX_STEPS - 2  # the rest are for what they are measured against
_SHAPE_WORDS = {"point": Kind.POINT, "line": Kind.LINE, "polygon": Kind.POLYGON}


@dataclass
class Head:
    phrase: Phrase
    used: list[Item] = field(default_factory=list)
    places: list[Phrase] = field(default_factory=list)  # "how many hospitals does it have": "it" is a place
    noun_is_value: bool = False


class HeadFinder:
    def __init__(self, items: list[Item], scene: Scene, *, role: str) -> None:
        """`role` is "subject", "target" (something to measure to) or "place"."""
        self._items, self._scene, self._role = [item for item in items if "rel" not in item], scene, role
        self._relations = [item["rel"].kind for item in items if "rel" in item]
        self._layers = LayerChooser(self._items, scene, role)
        self._references = References(self._items, scene, role, self._layers)

    def _has(self, *tags: str) -> bool:
        return first(self._items, *tags) is not None

    def find(self) -> Head:
        head = self._find()
        return replace(head, phrase=self._polygons_counted(head.phrase) or head.phrase)

    def _polygons_counted(self, shown: Phrase) -> Phrase | None:
        """After "POINTS per POLYGON", "which ones lack a LAYER?" can only be about the polygons."""
        turn = self._scene.previous
        if turn is None or shown.ref != turn.number or shown.kind == Kind.POLYGON or "contains" not in self._relations:
            return None
        draft = self._scene.draft_of(turn)
        return draft.per and draft.per.copy(scope="layer" if draft.subject.scope == "layer" else "view")

    def _find(self) -> Head:
        if point := first(self._items, "point", "pin", "centre"):
            position = point.tags.get("point") or (self._scene.snapshot.view.center if "centre" in point else None)
            return Head(Phrase(scope="point" if position else "pin", coordinates=position), [point])
        nouns = self._layers.nouns()
        if pointer := self._references.pointer():
            return self._pointed_at(pointer, nouns)
        names = [item for item in self._items if "name" in item and "explicit" not in item and not names_a_kind(item)]
        if names and (head := self._named(names[0], nouns)):
            return head
        if nouns:
            return Head(Phrase(self._layers.by_nouns(nouns)), nouns)
        return self._by_value() or self._unstated()

    def _pointed_at(self, pointer: Item, nouns: list[Item]) -> Head:
        beside = self._references.beside(pointer)
        own = [noun for noun in nouns if noun in beside]
        phrase = self._referent(pointer, own, beside)
        repeats, foreign = _repeats_and_foreign([noun for noun in nouns if noun not in own], phrase.layer)
        head = Head(phrase, [*own, *repeats, *(item for item in beside if "thing" in item and phrase.layer is None)])
        if "ordinal" not in pointer:
            head.used.append(pointer)
        elif foreign or self._layers.within(phrase):  # otherwise the ranking takes the ordinal
            phrase.skip, phrase.limit = ordinal_skip(pointer, phrase), 1
            head.used.append(pointer)
        return self._as_place(head, foreign)

    def _referent(self, pointer: Item, own: list[Item], beside: list[Item]) -> Phrase:
        kinds = [] if own else [item for item in beside if "value" in item and item.plural]
        links = self._layers.named_by_all(own) if own else [link for kind in kinds for link in kind.links("value")]
        if "selected" in pointer:
            return self._references.selection(layers_in(links))
        return self._references.earlier(pointer, layers_in(links), first(kinds, "value"))

    def _as_place(self, head: Head, nouns: list[Item]) -> Head:
        """When another layer is asked about, or another layer's field, the head is only where to look."""
        layer = self._layers.by_nouns(nouns) if nouns else self._layers.within(head.phrase)
        return Head(Phrase(layer), head.used + nouns, [head.phrase]) if layer else head

    def _named(self, name: Item, nouns: list[Item]) -> Head | None:
        """None if the name only narrows another subject, as in "X's police stations"."""
        asked = [noun for noun in nouns if not _is_field_of(name, noun)]
        own = [noun for noun in asked if _is_layer_of(name, noun) and not _are_things_in(name, noun)]
        if self._only_narrows(name, nouns, other_nouns=asked != own):
            return None
        return self._as_place(
            Head(self._features(name, own), [name, *own]), [noun for noun in asked if noun not in own]
        )

    def _features(self, name: Item, own: list[Item]) -> Phrase:
        figures = [item for item in self._items if item.any_of(*FIGURE_TAGS) and item is not name and item not in own]

        def prefer(link: Link) -> bool:
            return (
                (self._role != "place" or link.layer.shapes.kind == Kind.POLYGON)
                and all(noun.links("layer", link.layer) for noun in own)
                and all(_has_value(item, link) for item in figures)
            )

        # A chain's name can stand for all its branches.
        indefinite = name.article in ("a", "an", "any", "all") or (name.plural and "called" in name)
        listed = self._has("count", "nearest", "called") or (self._role == "subject" and not self._relations)
        several = indefinite or (listed and not figures)
        is_place = bool(places_in(name)) and "called" not in name
        phrase = named(name, self._scene, prefer=prefer, one=is_place or not several)
        if several and not phrase.single and self._role == "subject":
            phrase.scope = "view"
        return phrase

    def _only_narrows(self, name: Item, nouns: list[Item], *, other_nouns: bool) -> bool:
        places, other_values = places_in(name), any(_is_another_value(item, name) for item in self._items)
        if nouns and places and self._has("count") and not any(noun.links("layer", places[0].layer) for noun in nouns):
            return True
        if (nouns or other_values) and self._has("nearest") and "nearest" not in self._relations:
            return True  # it is what the nearest is measured from
        if places or "value" in name:
            return other_nouns or other_values
        return other_nouns and name.links("name")[0].layer.shapes.kind == Kind.LINE

    def _by_value(self) -> Head | None:
        values = [item for item in self._items if "value" in item and not item.any_of("thing", "kind", "test")]
        values = [item for item in values if not places_in(item) and not _is_sooner_a_field(item)]
        if not values or self._refines(values):
            return None
        return Head(Phrase(self._layers.by_values(values)), noun_is_value=True)

    def _last_shown(self) -> Phrase | None:
        return next(self._scene.referents(several=True), None) if self._role == "subject" else None

    def _refines(self, values: list[Item]) -> bool:
        """Whether values with no noun are adjectives for the last answer: "how many are elementary"."""
        shown, value = self._last_shown(), values[0]
        if shown is None or shown.layer is None or not all(item.links("value", shown.layer) for item in values):
            return False
        before = [item for item in self._items[: self._items.index(value)] if "not" not in item]
        follows_verb = value.after_verb or first(before[-1:], "is", "have", "without", "only")
        is_noun = value.article == "the" or (value.plural and not first(before, "count", "only", "relative"))
        return self._has("ones") or bool(follows_verb and first(before, "wh", "count", "only") and not is_noun)

    def _unstated(self) -> Head:
        """No noun: the last answer if the question goes on about it, else the layer that has the field."""
        fields = [item for item in self._layers.mentions if "field" in item and not item.any_of("thing", "name")]
        shown, thing = self._last_shown(), first(self._items, "thing")
        layer = shown.layer if shown else None
        recent = layer if fields and fields[0].links("field", layer) else None
        if (
            fields
            and self._has("count")
            and counts_people(fields[0])
            and self._layers.by_field(fields[0]) is not recent
        ):
            shown = recent = None
        if shown and not self._starts_anew() and (layer is None or all(has_field(item, layer) for item in fields)):
            return Head(shown)
        phrase = Phrase(recent or self._layers.by_field(fields[0])) if fields else self._any_layer(thing)
        return Head(phrase, [thing] if thing else [])

    def _starts_anew(self) -> bool:
        """ "which are within 1 km" goes on about the last answer, and "what is within 1 km" does not."""
        asks_what = any(item.words[:1] in (("what",), ("whats",)) for item in self._items[:1])
        goes_on = self._has("ones", "only") or (self._has("is", "relative") and not asks_what)
        located = not {"inside", "near"}.isdisjoint(self._relations)
        return (located and not goes_on) or self._has("thing", "view", "all", "name")

    def _any_layer(self, thing: Item | None) -> Phrase:
        scene, visible = self._scene, self._scene.snapshot.visible_layers
        if len(visible) == 1 and (thing or self._relations or self._has("count", "test", "ones")):
            return Phrase(visible[0])
        kind = _SHAPE_WORDS.get(singulars(thing.words)[0]) if thing else None
        if (thing or self._relations) and (kind is not None or not self._has("ones", "only")):
            layers = [layer for layer in visible if kind in (None, layer.shapes.kind)]
            if kind is None and self._relations:
                layers = _things_among(layers, measured="near" in self._relations)
            if 0 < len(layers) <= _MOST_LAYERS_AT_ONCE:
                return Phrase(layers[0], plus=[Phrase(layer) for layer in layers[1:]])
        last = first(self._items[-1:], "count", "superlative", "nearest")
        choices = (
            [scene.reworded(last, f"{last.text} {plural_noun(layer)}", layer.name) for layer in visible] if last else []
        )
        raise unclear(f"Which layer is that about? The layers are: {scene.layer_names}.", choices)


def _things_among(layers: list[MapLayer], *, measured: bool) -> list[MapLayer]:
    """ "What is within 1 km?" asks for everything that is near; "what is nearest?" or "what is in X?" for points."""
    by_kind = sorted(layers, key=lambda layer: layer.shapes.kind)
    points = [layer for layer in layers if layer.shapes.kind == Kind.POINT]
    return by_kind if not points or (measured and len(layers) <= _MOST_LAYERS_AT_ONCE) else points


def _repeats_and_foreign(nouns: list[Item], layer: MapLayer | None) -> tuple[list[Item], list[Item]]:
    """The nouns that name the layer again, and those that name another. The rest are its fields."""
    repeats = [noun for noun in nouns if noun.links("layer", layer) and not noun.links("field", layer)]
    foreign = [n for n in nouns if not n.links("layer", layer) and (n.plural or not n.links("field", layer))]
    return repeats, foreign


def _is_layer_of(name: Item, noun: Item) -> bool:
    return bool(layers_in(name.links("name")) & layers_in(noun.links("layer")))


def _is_field_of(name: Item, noun: Item) -> bool:
    is_field = not noun.plural and bool(layers_in(name.links("name")) & layers_in(noun.links("field")))
    return is_field and (_is_layer_of(name, noun) or not places_in(name))


def _are_things_in(name: Item, noun: Item) -> bool:
    in_other_layer = any(noun.links("layer")[0].layer is not place.layer for place in places_in(name)[:1])
    return noun.plural and ("value" in name or in_other_layer)


def _is_another_value(item: Item, name: Item) -> bool:
    """Whether the item is a plain value, and not one of the named polygon's own."""
    polygons = {layer for layer in layers_in(name.links("name")) if layer.shapes.kind == Kind.POLYGON}
    plain = "value" in item and not item.any_of("name", "field", "soft", "thing", "layer")
    return plain and polygons.isdisjoint(layers_in(item.links("value")))


def _is_sooner_a_field(item: Item) -> bool:
    as_good = "field" in item and item.links("field")[0].score >= item.links("value")[0].score
    return as_good and not item.plural and "explicit" not in item


def _has_value(item: Item, name: Link) -> bool:
    links = item.links("field", name.layer)
    if "measure" in item or not links:
        return has_field(item, name.layer)
    return any(link.column.present[list(name.rows)].any() for link in links)
