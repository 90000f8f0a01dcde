"""What is asked that has no plan: map commands, summaries, and questions about the conversation."""

from mapchat.language.clause import Clause
from mapchat.language.scene import Scene


def intent_of(scene: Scene, clause: Clause) -> tuple[str, tuple[str, ...]] | None:
    """With the ids of the layers that it is about."""
    command, parts = clause.command, [part for things in clause.sets for part in things.parts]
    layers = tuple(part.layer.id for part in parts if part.layer)
    only_sets = {*clause.order} <= {"Set", "command", "mark"}
    only_layers = only_sets and all(part.is_bare for part in parts)
    if (
        not command
        and only_layers
        and layers
        and "layer_word" in clause.said
        and scene.question.lower().split()[0] in ("show", "display")
    ):
        command = "show"
    if command in ("show", "hide"):
        return (command, layers) if layers and only_layers else None
    if command == "fields":
        return (command, layers) if only_sets else None
    if command and command not in ("zoom", "select"):
        return (command, ()) if clause.is_empty else None
    if command:
        return None
    if not clause.order:
        return (
            None
            if scene.earlier and (scene.question.rstrip().endswith("?") or clause.said & {"both", "either"})
            else ("help", ())
        )
    if (
        only_sets
        and len(clause.sets) == 1
        and clause.sets[0] == scene.selection
        and clause.marks & {"details", "breakdown"}
    ):
        return "selection_summary", ()
    is_anything = len(clause.sets) == 1 and clause.sets[0].is_implied and all(part.is_bare for part in parts)
    is_asked = (
        clause.opening & {"wh"}
        or is_anything
        or clause.marks & {"details", "breakdown"}
        or not scene.previous
        or "looking" in scene.question.lower()
    )
    is_of_view = clause.marks & {"view", "details", "breakdown"} and not clause.marks & {"instead", "now", "all"}
    if (
        only_sets
        and (not clause.sets or is_anything)
        and is_asked
        and is_of_view
        and ("view" in clause.marks or not scene.previous)
    ):
        return "summary", ()
    return None
