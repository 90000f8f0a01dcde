"""Says which words of a question mean nothing here, and offers questions that can be answered."""

from collections.abc import Callable

from mapchat.conversation.answer import Choice
from mapchat.planner.items import Item, best, first
from mapchat.planner.lexicon import lexicon
from mapchat.planner.plans import Decline, missing, not_understood
from mapchat.planner.scene import Scene
from mapchat.project.fields import field_list


def unknown_words(items: list[Item], scene: Scene, can_answer: Callable[[str], bool]) -> Decline | None:
    unknown = [item for item in items if not item.tags or item.tags.keys() == {"quoted"}]
    if not unknown:
        return None
    if unknown[0] is items[0] and (advice := lexicon().advice.get(items[0].words)):
        return not_understood(advice)
    spans = _runs(unknown, scene.question)
    words = " or ".join(f"“{span.text.strip(chr(34))[:60]}”" for span in spans[:4])
    layers = {link.layer for item in items for link in best(item.links("layer"))}
    if not layers and (noun := first(items, "pronoun", "name", "value")):
        layers = scene.layers_of(noun)
    choices = [Choice(label=text, question=text) for text in _rewordings(spans, items, scene) if can_answer(text)]
    lacks = f"Nothing in the data matches {words}: no layer, field, value or place."
    if len(layers) == 1:
        (layer,) = layers
        return missing(f"{lacks} The fields of {layer.name} are: {field_list(layer)}.", choices)
    if layers or first(items, "view", "count", "in", "near", "nearest", "all") or len(items) <= len(unknown) + 1 <= 3:
        return missing(f"{lacks} The layers are: {scene.layer_names}.", choices)
    return not_understood(f"I did not understand {words}. I answer questions about these layers: {scene.layer_names}.")


def _runs(unknown: list[Item], question: str) -> list[Item]:
    """Neighbours are quoted as one."""
    runs: list[Item] = []
    for item in unknown:
        if runs and not question[runs[-1].end : item.start].strip(" -"):
            runs[-1] = Item(question[runs[-1].start : item.end], runs[-1].start, item.end, ())
        else:
            runs.append(item)
    return runs


def _rewordings(spans: list[Item], items: list[Item], scene: Scene) -> list[str]:
    noun = first(items, "layer")
    if noun is None:
        return []
    index = scene.vocabulary(noun.links("layer")[0].layer).index
    in_a_name = len(spans) == 1 and any(word in index.names_with for word in spans[0].words)
    by_name = [f'{noun.text} with "{spans[0].text}" in the name'] if in_a_name else []
    return [*by_name, f"{noun.text} in view"]
