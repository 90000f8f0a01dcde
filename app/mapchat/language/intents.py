"""What is asked that has no plan: map commands, summaries, and questions about the conversation."""

from mapchat.language.clause import Clause
from mapchat.language.scene import Scene


def intent_of(scene: Scene, clause: Clause) -> tuple[str, tuple[str, ...]] | None:
    """With the ids of the layers that it is about."""
    command, parts = clause.command, [part for things in clause.sets for part in things.parts]
    layers = tuple(part.layer.id for part in parts if part.layer)
    only_sets = {*clause.order} <= {"Set", "command", "mark"}
    only_layers = only_sets and layers and all(part.is_bare for part in parts)
    if command in ("show", "hide") or (
        not command and "layer_word" in clause.said and clause.opens("show") and only_layers
    ):
        return (command or "show", layers) if only_layers else None
    if command:
        is_whole = only_sets if command == "fields" else clause.is_empty and command not in ("zoom", "select")
        return (command, layers) if is_whole else None
    if not clause.order:
        goes_on = scene.question.rstrip().endswith("?") or clause.said & {"both", "either", "period", "wh", "pronoun"}
        return None if scene.turns and goes_on else ("help", ())
    if only_sets and clause.sets == (scene.selection,) and clause.says("details", "breakdown"):
        return "selection_summary", ()
    is_anything = only_layers and clause.sets[0].is_implied
    is_asked = bool(
        clause.opens("wh")
        or is_anything
        or clause.says("details", "breakdown")
        or not scene.previous
        or "looking" in scene.question.lower()
    )
    is_of_view = clause.says("view") or (clause.says("details", "breakdown") and not scene.previous)
    is_summary = only_sets and (is_anything or not clause.sets) and is_asked and is_of_view
    return (
        ("summary", ())
        if is_summary and not (clause.says("instead", "now", "all") or (scene.unanswered and clause.opens("and")))
        else None
    )
