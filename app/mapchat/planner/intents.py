"""What is asked that is not a query: map commands, summaries, and questions about the conversation."""

from mapchat.conversation.answer import Choice
from mapchat.planner.binding.binder import bind, check_all_used
from mapchat.planner.following.carrying import in_same_area
from mapchat.planner.items import GLUE, Item, best, first
from mapchat.planner.phrase import Draft
from mapchat.planner.plans import Plan, not_understood, unclear
from mapchat.planner.scene import Scene
from mapchat.planner.scopes import everywhere


def intent_of(items: list[Item], scene: Scene) -> Plan | None:
    """None for a query."""
    if not items:
        return _no_content(scene)
    content = [item for item in items if not item.any_of(*GLUE) or item.any_of("layer", "intent", "command", "details")]
    if content and "command" in content[0] and not content[0].any_of("layer", "value"):
        return _command(content[0], [item for item in items if item is not content[0]], scene)
    shows = scene.words[:1] in (("show",), ("display",))
    if shows and first(items, "layer_word") and len(content) == 1 and "layer" in content[0]:
        return Plan("show", layers=(_only_layer(content[0], scene),))
    return _named_intent(content) or _summary(content, items, scene)


def _no_content(scene: Scene) -> Plan | None:
    """A greeting gets the help. "Again" is a follow-up, and "both?" is one that cannot be read."""
    words = set(scene.words)
    if words & {"again", "refresh"}:
        return None
    if scene.previous and (words & {"both", "either", "all", "any"} or scene.question.rstrip().endswith("?")):
        raise not_understood("I cannot tell what that asks of the earlier answer. Ask the question in full.")
    return Plan("help")


def _named_intent(content: list[Item]) -> Plan | None:
    """One that the word lists spell out, with nothing beside it but a layer whose fields are asked for."""
    word = first(content, "intent")
    if word is None:
        return None
    others = [item for item in content if item is not word]
    if others and not (word["intent"] == "fields" and all(item.any_of("layer", "pronoun") for item in others)):
        return None
    return Plan(word["intent"], layers=tuple(link.layer.id for item in content for link in best(item.links("layer"))))


def _summary(content: list[Item], items: list[Item], scene: Scene) -> Plan | None:
    if not all(item.any_of("details", "breakdown", "selected") for item in content):
        return None
    if first(content, "selected"):
        return Plan("selection_summary") if len(content) > 1 else None
    opens_the_talk = len(items) == 1 and items[0].words != ("here",) and not scene.previous
    asks = content or first(items, "wh", "thing") or opens_the_talk
    about_the_view = first(items, "view", "details", "breakdown") and not first(items, "instead", "now")
    return Plan("summary") if asks and about_the_view else None


def _only_layer(item: Item, scene: Scene) -> str:
    links = best(item.links("layer"))
    if len(links) > 1:
        raise unclear(f"Which layer is “{item.text}”?", [scene.reworded(item, link.layer.name) for link in links])
    return links[0].layer.id


def _command(command: Item, items: list[Item], scene: Scene) -> Plan:
    kind = command["command"]
    if kind in ("show", "hide"):
        layers = [item for item in items if "layer" in item]
        check_all_used([item for item in items if item not in layers])
        if not layers:
            raise unclear(
                "Which layer?",
                [Choice(label=layer.name, question=f"{command.text} {layer.name}") for layer in scene.snapshot.layers],
            )
        return Plan(kind, layers=tuple(_only_layer(item, scene) for item in layers))
    if kind not in ("zoom", "select"):
        check_all_used(items)
        return Plan(kind)
    bound = bind(items, scene)
    check_all_used(bound.rest)
    for phrase in (bound.phrase, *bound.phrase.plus):
        if first(items, "same_area"):
            in_same_area(phrase, scene)
        elif first(items, "all") or (kind == "zoom" and not scene.says_view and not phrase.limit):
            everywhere(phrase)
    return Plan(kind, Draft(bound.phrase).query())
