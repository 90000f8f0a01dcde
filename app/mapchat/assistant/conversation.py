"""Asks one question: grounds it, answers it and stores the turn. Safe to call from any thread."""

from collections.abc import Callable
from dataclasses import replace

from mapchat.assistant.builtin import answer_builtin, answer_plan
from mapchat.assistant.computing import Computed
from mapchat.assistant.coverage import coverage_note, has_private_area
from mapchat.assistant.model import answer_with_model
from mapchat.assistant.question import Question
from mapchat.assistant.reply import Reply
from mapchat.assistant.watcher import Watcher
from mapchat.geo.view import View
from mapchat.memory.sessions import SessionStore
from mapchat.plan import nodes as n
from mapchat.progress import checkpoint

_NOTHING_RECALLED = "Nothing is remembered of earlier conversations. Notes are kept only for a saved project."


def ask(
    question: Question,
    store: SessionStore,
    on_text: Callable[[str], None] = lambda text: None,
    watcher: Watcher | None = None,
) -> Reply:
    """`on_text` gets a model's reply so far. Raises MapChatError for a failure, and then nothing is stored."""
    revision = question.revision
    if question.is_plan:
        reply = answer_plan(revision.plan if revision else question.text, question.snapshot, question.turns)
    else:
        recall = question.recall
        recalled = recall.text if recall else _NOTHING_RECALLED
        last_plan = recall.analyses[0].plan if recall and recall.analyses else None
        reply = answer_builtin(question.text, question.snapshot, question.turns, recalled, question.glossary, last_plan)
    private = reply.computed is not None and _reads_private_data(reply.computed, question)
    if question.settings.provider != "builtin" and not (reply.answer.actions or reply.is_local or question.is_plan):
        if private:
            note = " This uses private data, so it was answered here and nothing was sent."
            reply.answer = reply.answer.model_copy(update={"text": reply.answer.text + note})
        else:
            reply = replace(
                answer_with_model(question, reply, on_text, watcher or Watcher()),
                about_memory=reply.about_memory,
                rivals=reply.rivals,
            )
    if coverage := coverage_note(reply, question):
        reply.answer = reply.answer.model_copy(update={"text": f"{reply.answer.text} {coverage}"})
    # It is only for Debug to show, and a server would have to work for it.
    if question.settings.debug_context or not any(layer.data.on_server for layer in question.snapshot.layers):
        reply.request = reply.request or question.request()
    checkpoint()
    if question.session:
        # What was read through an earlier answer counts as used by this one too.
        cited = [turn for turn in question.turns if reply.computed and turn.number in reply.computed.cited]
        for turn in [*cited, revision.of] if revision else cited:
            reply.uses |= {layer: sorted({*fields, *reply.uses.get(layer, ())}) for layer, fields in turn.uses.items()}
        turn = reply.as_turn(question.text, question.snapshot, on_card=question.on_card)
        withheld = reply.provider == "builtin" and (private or question.privacy.covers(reply.uses))
        withheld |= revision is not None and (revision.of.private or _names_a_private_view(reply.computed, question))
        withheld |= bool(coverage) and has_private_area(question)
        changes = {"private": withheld, "is_revision": revision is not None}
        reply.turn = store.append(question.session, turn.model_copy(update=changes))
    return reply


def _names_a_private_view(computed: Computed | None, question: Question) -> bool:
    """An earlier answer that was written out has its view as a box, which may be centred on a private position."""
    boxes = (node for node in (n.walk(computed.plan) if computed else ()) if isinstance(node, n.Origin))
    views = (View.checked(box.numbers) for box in boxes if box.name == "box")
    return any(question.privacy.stated_view(replace(question.snapshot, view=view)) for view in views)


def _reads_private_data(computed: Computed, question: Question) -> bool:
    withheld = {turn.number for turn in question.turns} - {turn.number for turn in question.public_turns}
    return question.privacy.covers(computed.uses(labels=False)) or bool(computed.cited & withheld)
