"""Finds what a noun phrase is about: a layer, named features, an earlier answer, the selection or a point."""

from dataclasses import dataclass, field

from mapchat.geo.shapes import Kind
from mapchat.planner.attributes import rows_with, strength
from mapchat.planner.fields import FIGURE_TAGS, has_field
from mapchat.planner.items import Item, Link, best, first
from mapchat.planner.lexicon import lexicon
from mapchat.planner.names import named, places_in
from mapchat.planner.phrase import Phrase
from mapchat.planner.plans import Decline, missing, not_understood, unclear
from mapchat.planner.scene import Scene
from mapchat.planner.vocabulary import PARTIAL
from mapchat.planner.words import singulars
from mapchat.project.map_layer import MapLayer
from mapchat.query.describe import plural_noun

_MOST_LAYERS_AT_ONCE = 12


@dataclass
class Head:
    phrase: Phrase
    used: list[Item] = field(default_factory=list)
    places: list[Phrase] = field(default_factory=list)  # "how many hospitals does it have": "it" is a place
    noun_is_value: bool = False


def nothing_earlier(said: str) -> Decline:
    return unclear(
        f"What does “{said}” mean? There is no earlier answer that it could refer to. Name a layer or a feature."
    )


class HeadFinder:
    def __init__(self, items: list[Item], scene: Scene, *, role: str) -> None:
        """`role` is "subject", "target" (something to measure to) or "place"."""
        self._items, self._scene, self._role = [item for item in items if "rel" not in item], scene, role
        self._relations = [item for item in items if "rel" in item]

    def find(self) -> Head:
        if point := first(self._items, "point", "pin", "centre"):
            position = point.tags.get("point") or (self._scene.snapshot.view.center if "centre" in point else None)
            return Head(Phrase(scope="point" if position else "pin", coordinates=position), [point])
        nouns = self._layer_nouns()
        pointer = first(self._items, "selected") or self._pronoun()
        if pointer:
            return self._pointed_at(pointer, nouns)
        names = [item for item in self._items if "name" in item and "explicit" not in item and not self._is_kind(item)]
        if names and (head := self._named(names[0], nouns)):
            return head
        if nouns:
            return Head(Phrase(self._choose(self._common_layers(nouns), nouns[0])), nouns)
        return self._by_value() or self._unstated()

    def _is_kind(self, item: Item) -> bool:
        """Whether an item that is some feature's name is here a layer or a category."""
        if "called" in item or "quoted" in item:
            return False
        top = item.links("name")[0].score
        rivals = [link for link in item.links("layer") + item.links("field") if link.score >= min(top, 0.85)]
        categories = [
            link
            for link in item.links("value")
            if link.score >= min(top, 0.85) and (item.plural or lexicon().has("kind_fields", link.field.lower()))
        ]
        return bool(rivals or categories) and not (
            item.text[0].isupper() and item.start and top > 0.9 and not item.plural
        )

    def _layer_nouns(self) -> list[Item]:
        """The items that name the layer. Of two that name different layers, one may be the other's field or value."""
        nouns = [
            item
            for item in self._items
            if "layer" in item and "test" not in item and not ("name" in item and not self._is_kind(item))
        ]
        nouns = [
            n
            for n in nouns
            if n.links("layer")[0].score
            >= max(
                (
                    link.score
                    for link in n.links("value")
                    if link.layer is not n.links("layer")[0].layer and lexicon().has("kind_fields", link.field.lower())
                ),
                default=0,
            )
            - 0.11
        ]
        others = [item for item in self._items if item.any_of("value", "name") and item not in nouns]
        nouns = [
            n
            for n in nouns
            if not (
                "thing" in n
                and (
                    len(nouns) > 1
                    or any(not o.links("value", n.links("layer")[0].layer) and "name" not in o for o in others)
                )
            )
        ]
        for noun in [*nouns]:
            for other in nouns:
                layers = {link.layer for link in other.links("layer")}
                apart = noun is not other and not layers & {link.layer for link in best(noun.links("layer"))}
                describes = any(link.layer in layers for link in noun.links("field") + noun.links("value"))
                if (
                    (apart or (noun is not other and noun.start < other.start and noun.links("layer")[0].score < 0.9))
                    and describes
                    and noun in nouns
                ):
                    nouns.remove(noun)
        # "what street is the hotel on": a lone weak noun that is a field of a value's layer
        return [
            n
            for n in nouns
            if n.plural
            or n.links("layer")[0].score > 0.85
            or not any(
                n.links("field", link.layer)
                for o in others
                for link in o.links("value")
                if link.layer is not n.links("layer")[0].layer
            )
        ]

    def _common_layers(self, nouns: list[Item]) -> list[Link]:
        links = [link for link in nouns[-1].links("layer") if all(noun.links("layer", link.layer) for noun in nouns)]
        if not links:
            raise not_understood(
                f"I cannot tell how “{nouns[0].text}” and “{nouns[-1].text}” are meant to go together."
            )
        return links

    def _fit(self, layer: MapLayer) -> int:
        """How many of the question's fields and values the layer has."""
        abouts = [item["test"].about if "test" in item else item.tags.get("group", item) for item in self._items]
        return sum(
            bool(item.links("value", layer) or has_field(item, layer))
            for item in filter(None, abouts)
            if "layer" not in item
        )

    def _choose(self, links: list[Link], item: Item) -> MapLayer:
        if links[0].score < 1:
            most = max(self._fit(link.layer) for link in links)
            links = [link for link in links if self._fit(link.layer) == most]
        tied = [link.layer for link in best(links)]
        recent = (
            [
                layer
                for phrase in [*self._scene.referents(several=False)][:3]
                for layer in self._scene.layers_in(phrase)
                if layer in tied
            ]
            if len(tied) > 1
            else []
        )
        tied = recent[:1] or [layer for layer in tied if layer.visible] or tied
        if self._role == "place":
            tied = [layer for layer in tied if layer.shapes.kind == Kind.POLYGON] or tied
        if len(tied) > 1:
            choices = [self._scene.reworded(item, layer.name.replace("_", " ")) for layer in tied]
            raise unclear(f"“{item.text}” could mean {' or '.join(layer.name for layer in tied)}. Which one?", choices)
        return tied[0]

    def _pronoun(self) -> Item | None:
        """A pronoun that comes after the question's own noun only refers back to that."""
        for at, item in enumerate(self._items):
            if item.any_of("pronoun", "ordinal") and not ("ordinal" in item and self._is_ranked(at)):
                earlier = [
                    other
                    for other in self._items[:at]
                    if other.any_of("layer", "value", "name")
                    and not other.any_of("thing", "explicit")
                    and (
                        "field" not in other
                        or ("layer" in other and (other.plural or bool(first(self._items[:at], "and"))))
                    )
                ]
                layers = self._scene.layers_of(item)
                elsewhere = layers and all(
                    layer.shapes.kind == Kind.POLYGON and not any(o.links("layer", layer) for o in earlier)
                    for layer in layers
                )
                asks_of_it = elsewhere and item.words[0] not in ("them", "their", "its") and not item.pause
                if (
                    not earlier
                    or asks_of_it
                    or (
                        at
                        and "of" in self._items[at - 1]
                        and first(self._items[:at], "stat", "count", "wh") is not None
                        and earlier[-1].any_of("value")
                    )
                ):
                    return item
        return None

    def _is_ranked(self, at: int) -> bool:
        return bool(first(self._items[at + 1 : at + 2], "superlative", "nearest", "most", "best", "compass"))

    def _pointed_at(self, pointer: Item, nouns: list[Item]) -> Head:
        at = self._items.index(pointer)
        beside = [
            item
            for item in self._items[max(at - ("selected" in pointer), 0) : at + 4]
            if not item.article or "selected" in pointer
        ]
        if "selected" not in pointer:
            beside = beside[
                : next(
                    (
                        n
                        for n, item in enumerate(beside)
                        if n and not item.any_of("layer", "value", "number", "ones", "thing")
                    ),
                    4,
                )
            ]
            beside = [] if pointer.words[0] in ("it", "them", "they", "its", "their") else beside
        own = [noun for noun in nouns if noun in beside]
        values = [item for item in beside if "value" in item and item not in own and not own and item.plural]
        wanted = (
            {link.layer for link in self._common_layers(own)}
            if own
            else {link.layer for item in values for link in item.links("value")}
        )
        phrase = self._selection(pointer, wanted) if "selected" in pointer else self._earlier(pointer, wanted, values)
        head = Head(phrase, [*own, *([] if "ordinal" in pointer else [pointer])])
        if phrase.layer is None:
            head.used += [item for item in beside if "thing" in item]
        foreign = [
            noun
            for noun in nouns
            if noun not in own
            and not noun.links("layer", phrase.layer)
            and (noun.plural or not noun.links("field", phrase.layer))
        ]
        head.used += [
            noun
            for noun in nouns
            if noun not in own and noun.links("layer", phrase.layer) and not noun.links("field", phrase.layer)
        ]
        if "ordinal" in pointer and (foreign or self._borrowed_layer(phrase)):
            phrase.skip, phrase.limit = (pointer_position(pointer, phrase), 1)
            head.used.append(pointer)
        return self._as_place(head, foreign) or head

    def _as_place(self, head: Head, nouns: list[Item]) -> Head | None:
        """When another layer is asked about, or another layer's field, the features pointed at are where to look."""
        if nouns:
            layer = self._choose(self._common_layers(nouns), nouns[0])
        elif borrowed := self._borrowed_layer(head.phrase):
            layer = borrowed
        else:
            return None
        return Head(Phrase(layer), head.used + nouns, [head.phrase])

    def _borrowed_layer(self, phrase: Phrase) -> MapLayer | None:
        if phrase.layer is None or phrase.kind != Kind.POLYGON:
            return None
        lacking = [
            item
            for item in self._items
            if item.any_of("field", "value")
            and not item.any_of("name", "soft", "layer", "thing", "kind")
            and not has_field(item, phrase.layer)
            and not item.links("value", phrase.layer)
        ]
        if lacking and "value" in lacking[0]:
            return self._layer_of_values(lacking)
        return (
            self._layer_of_field(lacking[0])
            if (lacking and first(self._items, "count", "stat", "how_much")) or (lacking and _counts_people(lacking[0]))
            else None
        )

    def _selection(self, item: Item, wanted: set[MapLayer]) -> Phrase:
        selection = self._scene.snapshot.selection
        layers = self._scene.layers_in(Phrase(scope="selection"))
        if not layers:
            raise unclear("Nothing is selected. Click a feature or drag a box on the map, then ask again.")
        fitting = [layer for layer in layers if layer in wanted] if wanted else layers
        if not fitting:
            return Phrase(next(layer for layer in self._scene.snapshot.layers if layer in wanted), "selection", size=0)
        if self._role == "place":
            fitting = [layer for layer in fitting if layer.shapes.kind == Kind.POLYGON] or fitting
        most = max(map(self._fit, fitting))
        fitting = [layer for layer in fitting if self._fit(layer) == most]
        if len(fitting) == 1:
            return Phrase(fitting[0], "selection", size=len(selection.rows(fitting[0].id)))
        if len(fitting) < len(layers):
            return Phrase(fitting[0], "selection", plus=[Phrase(layer, "selection") for layer in fitting[1:]])
        return Phrase(scope="selection", size=len(selection))

    def _earlier(self, pronoun: Item, wanted: set[MapLayer], values: list[Item]) -> Phrase:
        scene = self._scene
        options = list(scene.referents(several=pronoun.tags.get("pronoun") != "one"))
        if wanted:
            options = [
                o.copy(layer=layer, size=o.size if o.layer else None)
                for o in options
                for layer in scene.layers_in(o)
                if layer in wanted
            ]
            options = [o for o in options if not values or self._was_about(o, values[0])] or options
        elif (len(options) > 1 and options[0].scope != "turn") or (
            scene.answered and (q := scene.answered[0].answer.query) and q.report == "locate"
        ):
            # After "which county is it in?", either of the two may be meant.
            fits = [
                (self._role == "place" and o.kind == Kind.POLYGON, self._fit(o.layer) if o.layer else 0)
                for o in options[:2]
            ]
            needs_place = any("layer" in item and item.plural for item in self._items)
            options = options[1:] if len(fits) > 1 and (fits[1] > fits[0] or needs_place) else options
        selected = set(scene.layers_in(Phrase(scope="selection")))
        if (
            selected
            and pronoun.words[0] in ("this", "these")
            and (not options or pronoun.words[0] == "this")
            and (not wanted or wanted & selected)
        ):
            return self._selection(pronoun, wanted)
        if not options and wanted and pronoun.words[0] == "these":
            return Phrase(next(layer for layer in scene.snapshot.layers if layer in wanted))
        if not options:
            raise nothing_earlier(pronoun.text)
        found = options[0]
        if (
            found.layer is None
            and (layers := [layer for layer in scene.layers_in(found) if self._fit(layer)])
            and len(layers) == 1
        ):
            return found.copy(layer=layers[0], size=None)
        return found

    def _was_about(self, option: Phrase, noun: Item) -> bool:
        query = next((turn.answer.query for turn in self._scene.turns if turn.number == option.ref), None)
        values = {value for link in noun.links("value") for value in link.values}
        return query is not None and (
            query.subject.scope == "turn" or any(test.value in values for test in query.subject.where)
        )

    def _named(self, name: Item, nouns: list[Item]) -> Head | None:
        """None if the name only narrows another subject, as in "Plano's police stations"."""
        layers = {link.layer for link in name.links("name")}
        asked = [
            noun
            for noun in nouns
            if not any(noun.links("field", layer) for layer in layers)
            or noun.plural
            or (places_in(name) and not any(noun.links("layer", layer) for layer in layers))
        ]
        own = [
            noun
            for noun in asked
            if any(noun.links("layer", layer) for layer in layers)
            and ("value" not in name or not noun.plural)
            and not (noun.plural and places_in(name) and noun.links("layer")[0].layer is not places_in(name)[0].layer)
        ]
        values = [
            item
            for item in self._items
            if "value" in item
            and not item.any_of("name", "field", "soft", "thing", "layer")
            and not any(item.links("value", layer) for layer in layers if layer.shapes.kind == Kind.POLYGON)
        ]
        if (
            nouns
            and places_in(name)
            and first(self._items, "count")
            and not any(noun.links("layer", places_in(name)[0].layer) for noun in nouns)
        ):
            return None
        anchors = first(self._items, "nearest") and not any(item["rel"].kind == "nearest" for item in self._relations)
        if anchors and (nouns or values):
            return None
        narrows = places_in(name) or "value" in name
        if (asked and asked != own and (narrows or name.links("name")[0].layer.shapes.kind == Kind.LINE)) or (
            values and narrows
        ):
            return None
        figures = [item for item in self._items if item.any_of(*FIGURE_TAGS) and item is not name and item not in own]
        counted = (
            (first(self._items, "count") and not figures)
            or name.article in ("a", "an", "any", "all")
            or (name.plural and "called" in name)
            or (bool(first(self._items, "nearest", "called")) and not figures)
        )

        def prefer(link: Link) -> bool:
            wanted = all(noun.links("layer", link.layer) for noun in own) and (
                self._role != "place" or link.layer.shapes.kind == Kind.POLYGON
            )
            return wanted and all(_has_value(item, link) for item in figures)

        several = bool(counted) or (self._role == "subject" and not figures and not self._relations)
        phrase = named(
            name, self._scene, prefer=prefer, one=not several or bool(places_in(name) and "called" not in name)
        )
        head = Head(phrase, [name, *own])
        if several and not phrase.single and self._role == "subject":
            phrase.scope = "view"
        foreign = [noun for noun in asked if noun not in own]
        return self._as_place(head, foreign) or head

    def _by_value(self) -> Head | None:
        values = [
            item for item in self._items if "value" in item and not item.any_of("thing", "kind") and "test" not in item
        ]
        values = [
            item
            for item in values
            if not (
                "field" in item
                and item.links("field")[0].score >= item.links("value")[0].score
                and not item.plural
                and "explicit" not in item
            )
        ]
        values = [item for item in values if not places_in(item)]
        if not values or self._refines(values):
            return None
        return Head(Phrase(self._layer_of_values(values)), noun_is_value=True)

    def _refines(self, values: list[Item]) -> bool:
        """Whether values with no noun are adjectives for the last answer: "how many are elementary"."""
        at = self._items.index(values[0])
        shown = next(self._scene.referents(several=True), None)
        if (
            self._role != "subject"
            or shown is None
            or shown.layer is None
            or not all(v.links("value", shown.layer) for v in values)
        ):
            return False
        before = [item for item in self._items[:at] if "not" not in item]
        predicate = (
            bool(before)
            and (before[-1].any_of("is", "have", "without", "only") or values[0].after_verb)
            and bool(first(before, "wh", "count", "only", "ones"))
        )
        return bool(first(self._items, "ones")) or (
            predicate
            and not values[0].article.startswith("the")
            and not (values[0].plural and not first(before, "count", "only", "relative"))
        )

    def _layer_of_values(self, values: list[Item]) -> MapLayer:
        noun = next((item for item in reversed(values) if item.plural), values[-1])
        links = [
            link
            for link in noun.links("value")
            if link.score > PARTIAL or len({link.layer for link in noun.links("value")}) == 1
        ]
        if self._role == "place":
            links = [link for link in links if link.layer.shapes.kind == Kind.POLYGON] or links
        if not links:
            raise missing(f"No layer is about “{noun.text}”. The layers are: {_layer_list(self._scene)}.")
        most = max((self._fit(link.layer), self._can_measure(link.layer)) for link in links)
        links = [link for link in links if (self._fit(link.layer), self._can_measure(link.layer)) == most]
        top = max(strength(link, as_noun=True) for link in links)
        sizes: dict[MapLayer, int] = {}
        for link in (link for link in links if strength(link, as_noun=True) > top - 0.011):
            sizes[link.layer] = max(sizes.get(link.layer, 0), rows_with(link))
        ranked = sorted(sizes, key=lambda layer: -sizes[layer])
        if len(ranked) > 1 and sizes[ranked[0]] < 2 * sizes[ranked[1]]:
            choices = [self._scene.reworded(noun, f"{noun.text} {layer.name}", layer.name) for layer in ranked]
            raise unclear(
                f"“{noun.text}” is in both {' and '.join(layer.name for layer in ranked)}. Which one?", choices
            )
        return ranked[0]

    def _can_measure(self, layer: MapLayer) -> bool:
        sized = any(item.tags.get("concept") == "size" for item in self._items)
        return sized and layer.shapes.kind == Kind.POLYGON

    def _layer_of_field(self, item: Item) -> MapLayer:
        links = [link for link in item.links("field") if not link.layer.columns[link.field].empty] or item.links(
            "field"
        )
        if not links:
            raise missing(f"No layer has a field for “{item.text}”. The layers are: {_layer_list(self._scene)}.")
        if _counts_people(item):
            census = {word for words in lexicon().lists["census_units"] for word in words}
            vocabularies = self._scene.linker.vocabularies
            links = (
                [link for link in links if vocabularies[link.layer.id].own_words & census]
                or [link for link in links if link.layer.shapes.kind == Kind.POLYGON]
                or links
            )
        layers = list(dict.fromkeys(link.layer for link in best(links, margin=0.16)))
        if len(layers) > 1:
            choices = [
                self._scene.reworded(item, f"{item.text} of the {plural_noun(layer)}", layer.name) for layer in layers
            ]
            raise unclear(
                f"“{item.text}” is a field of {' and '.join(layer.name for layer in layers)}. Which one?", choices
            )
        return layers[0]

    def _unstated(self) -> Head:
        """No noun: the last answer if the question goes on about it, else the layer that has the field."""
        scene, items = self._scene, self._items
        abouts = [item["test"].about if "test" in item else item.tags.get("group", item) for item in items]
        fields = [item for item in filter(None, abouts) if "field" in item and not item.any_of("thing", "name")]
        shown = next(scene.referents(several=True), None) if self._role == "subject" else None
        thing = first(items, "thing")
        placed = first(items, "view", "all", "name") or (
            any(item["rel"].kind in ("inside", "near") for item in self._relations)
            and not first(items, "ones", "only", "is", "relative")
        )
        people = (
            fields
            and _counts_people(fields[0])
            and first(items, "count")
            and not (
                shown
                and shown.layer
                and fields[0].links("field", shown.layer)
                and self._layer_of_field(fields[0]) is shown.layer
            )
        )
        if (
            shown
            and not thing
            and not placed
            and not people
            and (shown.layer is None or all(has_field(item, shown.layer) for item in fields))
        ):
            return Head(shown)
        if fields:
            recent = (
                shown.layer if shown and shown.layer and not people and fields[0].links("field", shown.layer) else None
            )
            return Head(Phrase(recent or self._layer_of_field(fields[0])), [thing] if thing else [])
        visible = scene.snapshot.visible_layers
        if len(visible) == 1 and (thing or first(items, "count", "test", "ones") or self._relations):
            return Head(Phrase(visible[0]), [thing] if thing else [])
        kinds = {"point": Kind.POINT, "line": Kind.LINE, "polygon": Kind.POLYGON}
        kind = kinds.get(singulars(thing.words)[0]) if thing else None
        if (thing or self._relations) and (kind is not None or not first(items, "ones", "only")):
            # With nothing more said, "what is near it?" is about the points on the map.
            kind = (
                Kind.POINT
                if kind is None and self._relations and any(layer.shapes.kind == Kind.POINT for layer in visible)
                else kind
            )
            layers = [layer for layer in visible if kind is None or layer.shapes.kind == kind]
            if 0 < len(layers) <= _MOST_LAYERS_AT_ONCE:
                return Head(Phrase(layers[0], plus=[Phrase(layer) for layer in layers[1:]]), [thing] if thing else [])
        choices = (
            [scene.reworded(items[-1], f"{items[-1].text} {plural_noun(layer)}", layer.name) for layer in visible]
            if items
            else []
        )
        raise unclear(
            f"Which layer is that about? The layers are: {_layer_list(scene)}.",
            choices if first(items[-1:], "count", "superlative", "nearest") else [],
        )


def pointer_position(ordinal: Item, phrase: Phrase) -> int:
    """How many features "the second" or "the last" skips."""
    number = int(ordinal["ordinal"])
    if phrase.size is None and number < 0:
        raise not_understood("“The last” needs an earlier list to refer to.")
    if phrase.size is not None and not (number <= phrase.size > 0):
        raise unclear(f"The earlier answer has {phrase.size}, so there is no {ordinal.text}. Which one do you mean?")
    return (phrase.size or 0) - 1 if number < 0 else number - 1


def _has_value(item: Item, name: Link) -> bool:
    links = item.links("field", name.layer)
    if "measure" in item or not links:
        return has_field(item, name.layer)
    return any(name.layer.columns[link.field].present[list(name.rows)].any() for link in links)


def _counts_people(item: Item) -> bool:
    words = singulars(item.words)[-1:]
    return words == ("population",) or ("population",) in lexicon().attributes.get(words, ())


def _layer_list(scene: Scene) -> str:
    return ", ".join(layer.name for layer in scene.snapshot.layers) or "none"
