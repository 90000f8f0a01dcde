"""Answers with the built-in planner: no key and no network."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from mapchat.assistant import overview
from mapchat.assistant.reply import Reply, computed_reply
from mapchat.conversation.answer import Action, Answer, Choice
from mapchat.conversation.turn import Turn, earlier_result
from mapchat.errors import MissingDataError, QueryError
from mapchat.planner.plan import plan_question
from mapchat.planner.plans import Decline, Plan
from mapchat.project.snapshot import Snapshot
from mapchat.query.engine import run_query
from mapchat.query.result import Result
from mapchat.query.steps import HiddenLayerError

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
    except HiddenLayerError as error:
        show = Choice(label=f"Show {error.layer_name}", question=f"Show the {error.layer_name} layer")
        return Reply(Answer(status="missing_data", text=str(error), choices=[show]))
    except QueryError as error:
        status = "missing_data" if isinstance(error, MissingDataError) else "not_understood"
        return Reply.about_everything(str(error), snapshot, status=status)


def _carried_out(plan: Plan, snapshot: Snapshot, turns: Sequence[Turn], recalled: str) -> Reply:
    if plan.query:
        result = run_query(plan.query, snapshot, partial(earlier_result, turns, snapshot))
        return computed_reply(plan.query, result, snapshot, turns, plan)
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
            reply.result = Result(snapshot.selection)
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
