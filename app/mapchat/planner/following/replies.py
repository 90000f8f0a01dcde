"""A typed reply to the planner's own question, such as "500 m" after "How near?"."""

from mapchat.conversation.answer import Choice
from mapchat.planner.items import first
from mapchat.planner.scene import Scene
from mapchat.planner.words import words_of


def completed_question(scene: Scene) -> str | None:
    """The earlier question with the reply worked in, or None if this is no reply."""
    last = scene.turns[-1].answer if scene.turns else None
    if last is None or last.status != "needs_clarification" or not last.choices:
        return None
    said = scene.words
    picked = [choice for choice in last.choices if words_of(choice.label) == said]
    picked = picked or [choice for choice in last.choices if said and set(said) <= set(words_of(choice.label))]
    return picked[0].question if len(picked) == 1 else _with_distance(last.choices[0], scene)


def _with_distance(offered: Choice, scene: Scene) -> str | None:
    """Any distance will do, and not only one of those offered."""
    if not offered.label.startswith("within "):
        return None
    items = [item for item in scene.linker.link(scene.question) if not item.any_of("in", "filler", "instead")]
    if not first(items, "unit") or not all(item.any_of("number", "unit", "article") for item in items):
        return None
    return offered.question.replace(offered.label, f"within {scene.question[items[0].start : items[-1].end]}")
