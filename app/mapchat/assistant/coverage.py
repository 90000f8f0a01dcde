"""What an answer must add about layers from servers: that one was fetched for an area, or is an earlier copy."""

from dataclasses import replace

from mapchat.assistant.question import Question
from mapchat.assistant.reply import Reply
from mapchat.plan import nodes as n


def coverage_note(reply: Reply, question: Question) -> str:
    """Says which area the plan's layers cover. A model's words and a decline may rest on any public layer."""
    snapshot = question.snapshot
    if not any(layer.coverage for layer in snapshot.layers) or (reply.answer.is_command and not reply.computed):
        return ""
    plan = n.walk(reply.computed.result.plan) if reply.computed else ()
    read = [layer for node in plan if isinstance(node, n.Source) for layer in node.schema.layers]
    if reply.provider != "builtin" or not reply.computed:
        read += question.privacy.public(snapshot).layers
    used = {each for layer in read for each in snapshot.lineage_of(layer)}
    return " ".join(layer.coverage for layer in snapshot.layers if layer.id in used and layer.coverage)


def has_private_area(question: Question) -> bool:
    """Whether a layer was fetched for a view that is centred on a private position, which its note would give away."""
    snapshot = replace(question.snapshot, pin=None)
    areas = (remote.area for layer in snapshot.layers if (remote := layer.entry.source.remote))
    return any(question.privacy.stated_view(replace(snapshot, view=area)) for area in areas if area)
