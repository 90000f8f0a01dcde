"""Answers with the built-in planner: no key and no network."""

from collections.abc import Sequence
from dataclasses import replace

from mapchat.assistant import overview
from mapchat.assistant.computing import compute
from mapchat.assistant.reply import Reply, computed_reply
from mapchat.conversation.answer import Action, Answer, Choice
from mapchat.conversation.turn import Turn
from mapchat.errors import MissingDataError, QueryError
from mapchat.plan.faults import HiddenLayerError
from mapchat.plan.parsing import parse
from mapchat.plan.upgrade import upgraded
from mapchat.planner.plan import plan_question
from mapchat.planner.plans import Decline, Plan
from mapchat.project.snapshot import Snapshot

_HELP = (
    "Ask about the layers on the map: lists, counts, statistics, nearest features, distances, lengths and areas. "
    "Answers cover what is in view unless you say “anywhere”, and you can follow up with “those” or “and now?”."
)


def answer_builtin(question: str, snapshot: Snapshot, turns: Sequence[Turn], recalled: str) -> Reply:
    """`recalled` answers "what did we do last time?"."""
    try:
        return _carried_out(plan_question(question, snapshot, turns), snapshot, turns, recalled)
    except Decline as decline:
        # A question with choices quotes names; other refusals name only layers and fields.
        answer = {"status": decline.status, "choices": decline.choices}
        quotes_data = decline.status == "needs_clarification" and decline.choices
        return (
            Reply.about_everything(decline.text, snapshot, **answer)
            if quotes_data
            else Reply(Answer(text=decline.text, **answer))
        )
    except QueryError as error:
        return _refusal(error, snapshot)


def answer_plan(text: str, snapshot: Snapshot, turns: Sequence[Turn]) -> Reply:
    """Raises QueryError for a plan that cannot run on any map. One that needs what this map lacks is declined."""
    try:
        return computed_reply(compute(parse(text), snapshot, turns), snapshot, turns, Plan())
    except MissingDataError as error:
        return _refusal(error, snapshot)


def _refusal(error: QueryError, snapshot: Snapshot) -> Reply:
    if isinstance(error, HiddenLayerError):
        show = Choice(label=f"Show {error.layer_name}", question=f"Show the {error.layer_name} layer")
        return Reply(Answer(status="missing_data", text=str(error), choices=[show]))
    status = "missing_data" if isinstance(error, MissingDataError) else "not_understood"
    return Reply.about_everything(str(error), snapshot, status=status)


def _carried_out(plan: Plan, snapshot: Snapshot, turns: Sequence[Turn], recalled: str) -> Reply:
    if plan.query or plan.text:
        steps = upgraded(plan.query, snapshot) if plan.query else parse(plan.text)
        return computed_reply(compute(steps, snapshot, turns, plan.query), snapshot, turns, plan)
    match plan.intent:
        case "show" | "hide":
            names = [snapshot.layer(layer).name for layer in plan.layers]
            verb = "Showing" if plan.intent == "show" else "Hid"
            return _command(f"{verb} {' and '.join(names)}.", *(Action(type=plan.intent, layer=name) for name in names))
        case "clear_selection":
            return _command("Cleared the selection.", Action(type="clear_selection"))
        case "zoom_in" | "zoom_out":
            view, share = snapshot.view, -0.25 if plan.intent == "zoom_in" else 0.5
            bounds = view.grown(view.width * share, (view.north - view.south) * share)
            return _command(f"Zoomed {plan.intent.removeprefix('zoom_')}.", Action(type="zoom", bounds=bounds))
        case "summary":
            count = sum(len(layer.shapes.in_view(snapshot.view)) for layer in snapshot.visible_layers)
            return Reply.about_everything(overview.view_summary(snapshot), snapshot, count=count)
        case "selection_summary":
            reply = Reply.about_everything(
                overview.selection_summary(snapshot), snapshot, count=len(snapshot.selection)
            )
            reply.features = snapshot.selection
            return reply
        case "layers":
            return _command(overview.layers_summary(snapshot))
        case "fields":
            return _command(overview.fields_summary(snapshot, plan.layers))
        case "history":
            return replace(Reply.about_everything(overview.history_summary(turns), snapshot), about_memory=True)
        case "recall":
            return replace(Reply.about_everything(recalled, snapshot), about_memory=True)
        case _:
            return Reply(Answer(status="answered", text=_HELP, choices=overview.suggestions(snapshot)))


def _command(text: str, *actions: Action) -> Reply:
    return Reply(Answer(status="answered", text=text, actions=list(actions)))
