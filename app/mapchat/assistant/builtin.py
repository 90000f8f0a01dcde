"""Answers with the built-in parser: no key and no network."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mapchat.assistant import overview
from mapchat.assistant.computing import compute
from mapchat.assistant.mapping import carried_out
from mapchat.assistant.reply import Reply, computed_reply
from mapchat.assistant.street_layers import service_area, split_at_crossings
from mapchat.conversation.answer import Action, Answer, Choice
from mapchat.conversation.turn import Turn
from mapchat.errors import MissingDataError, QueryError
from mapchat.language.deciding import Understood, understand
from mapchat.language.declines import Decline
from mapchat.language.map_commands.joining import lists_unmatched
from mapchat.language.map_commands.reading import MapCommand
from mapchat.plan import nodes as n
from mapchat.plan.faults import HiddenLayerError
from mapchat.plan.parsing import parse
from mapchat.project.map_layer import ALL_FIELDS
from mapchat.project.snapshot import Snapshot

_HELP = (
    "Ask about the layers on the map: lists, counts, statistics, nearest features, distances, walks, drives and areas. "
    "Answers cover what is in view unless you say “anywhere”, and you can follow up with “those” or “and now?”."
)
_PRINTING = "The report has this map and the answers that you choose. From a command, -o FILE.pdf writes it."
_NO_TERMS = "No term is defined yet. Define one like this: remote means more than 5 km from a road."


def answer_builtin(
    question: str,
    snapshot: Snapshot,
    turns: Sequence[Turn],
    recalled: str,
    terms: Mapping[str, str] | None = None,
    recalled_plan: str | None = None,
) -> Reply:
    """`recalled` answers "what did we do last time?", and `recalled_plan` "run that again" in a new conversation.

    `terms` is the project's glossary, to which the turns may add.
    """
    changes = {term: meaning for turn in turns for term, meaning in turn.defined.items()}
    glossary = {term: meaning for term, meaning in {**(terms or {}), **changes}.items() if meaning}
    try:
        found = understand(question, snapshot, turns, glossary)
        if found.intent in ("define", "glossary"):
            return _about_terms(found, glossary, snapshot)
        if found.command and found.command.kind == "again":
            return _again(snapshot, turns, recalled_plan)
        reply = _carried_out(found, question, snapshot, turns, recalled)
        return replace(reply, rivals=found.rivals, defined=dict(found.defined), is_local=bool(found.defined))
    except Decline as decline:
        # Choices and questions back may quote the data; other refusals name only layers and fields.
        answer = Answer(status=decline.status, text=decline.text, choices=decline.choices)
        uses = {layer.id: [ALL_FIELDS] for layer in snapshot.layers if decline.choices}
        return Reply(answer, uses=uses, rivals=decline.rivals)
    except QueryError as error:
        return _refusal(error, snapshot)


def answer_plan(text: str, snapshot: Snapshot, turns: Sequence[Turn]) -> Reply:
    """Raises QueryError for a plan that cannot run on any map. One that needs what this map lacks is declined."""
    try:
        return computed_reply(compute(parse(text), snapshot, turns), snapshot, turns, Understood())
    except MissingDataError as error:
        return _refusal(error, snapshot)


def _about_terms(found: Understood, glossary: dict[str, str], snapshot: Snapshot) -> Reply:
    lines = [
        f"From now on, “{term}” means {meaning}." if meaning else f"“{term}” is forgotten."
        for term, meaning in found.defined.items()
    ]
    terms = [] if lines else sorted(glossary)
    lines += [f"“{term}” means {glossary[term]}." for term in terms]
    choices = [Choice(label=f"Forget “{term}”", question=f"Forget “{term}”") for term in terms]
    reply = Reply.about_everything("\n".join(lines) or _NO_TERMS, snapshot, choices=choices)
    return replace(reply, defined=dict(found.defined), is_local=True)


def _refusal(error: QueryError, snapshot: Snapshot) -> Reply:
    if isinstance(error, HiddenLayerError):
        show = Choice(label=f"Show {error.layer_name}", question=f"Show the {error.layer_name} layer")
        return Reply(Answer(status="missing_data", text=str(error), choices=[show]))
    status = "missing_data" if isinstance(error, MissingDataError) else "not_understood"
    return Reply.about_everything(str(error), snapshot, status=status)


def _carried_out(plan: Understood, question: str, snapshot: Snapshot, turns: Sequence[Turn], recalled: str) -> Reply:
    if plan.command and plan.command.kind == "print":
        return _command(_PRINTING, Action(type="print"))
    if plan.command:
        return _mapped(plan.command, question, snapshot, turns)
    if plan.plan:
        return _with_unmatched(computed_reply(compute(plan.plan, snapshot, turns), snapshot, turns, plan))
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
            count = sum(layer.data.count_in(snapshot.view) for layer in snapshot.visible_layers)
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


def _mapped(command: MapCommand, question: str, snapshot: Snapshot, turns: Sequence[Turn]) -> Reply:
    """A figure that is first asked for as a map is answered too, so that it has its chart and can be followed up."""
    if command.kind == "split" and command.layer:
        return split_at_crossings(command.layer)
    done = (service_area if command.kind == "reach" else carried_out)(command, snapshot, question)
    if not (command.plan and command.is_question):
        return done
    found = computed_reply(compute(n.Plan(command.plan), snapshot, turns), snapshot, turns, Understood())
    changes = {"text": f"{found.answer.text} {done.answer.text}", "actions": done.answer.actions}
    return replace(found, answer=found.answer.model_copy(update=changes), layers=done.layers, uses=done.uses)


def _with_unmatched(reply: Reply) -> Reply:
    """Offers the rows that a join left without a match, unless those are what it shows."""
    assert reply.computed
    result = reply.computed.result
    shown = result.plan.source.schema.name if lists_unmatched(result.plan) else ""
    offers = [
        Choice(label=f"Unmatched in {name}", question=f"Which {name} rows did not match?")
        for join in result.caveats.joins[:1]
        for name, rows in ((join.right, join.right_rows), (join.left, join.left_rows))
        if rows and name != shown
    ]
    return replace(reply, answer=reply.answer.model_copy(update={"choices": [*reply.answer.choices, *offers]}))


def _again(snapshot: Snapshot, turns: Sequence[Turn], recalled_plan: str | None) -> Reply:
    """The last plan of this conversation or, before there is one, of an earlier one."""
    text = next(
        (turn.answer.plan for turn in reversed(turns) if turn.answer.plan and not turn.answer.is_command), recalled_plan
    )
    if text is None:
        raise Decline("needs_clarification", "There is no earlier analysis to run again. Ask a question first.")
    return replace(answer_plan(text, snapshot, turns), is_local=True)


def _command(text: str, *actions: Action) -> Reply:
    return Reply(Answer(status="answered", text=text, actions=list(actions)))
