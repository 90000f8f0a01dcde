"""Whether a follow-up can be answered when the question before it was not.

A few bare words would then change an older answer, which is wrong if they were meant for the declined question.
"Those" is always the features last shown.
"""

from mapchat.conversation.turn import Turn
from mapchat.language.candidates import Reading
from mapchat.language.glossary import lattice_of
from mapchat.language.linking.lattice import Lattice, links_of, positions
from mapchat.language.scene import Scene
from mapchat.language.trees import conditions_of
from mapchat.plan.subject import uses_an_answer

GOES_ON = "That goes on from a question that I could not answer. Ask it in full"
_PICKING = ("number", "date", "superlative", "most", "top", "nearest", "without", "cmp")


def goes_on_from_a_decline(scene: Scene, lattice: Lattice, reading: Reading) -> bool:
    """Whether the reading leans on earlier turns, and the asker may well mean one that was declined."""
    declined = scene.unanswered
    if not (declined and (reading.is_fragment or _lacks_its_subject(scene, reading))):
        return False
    if scene.question in (choice.question for choice in declined[0].answer.choices):
        return False
    if any(edge.category in ("back", "earlier", "first_list", "list_before", "concedes") for edge in lattice.edges):
        return False
    if reading.is_fragment and not reading.has("edit.change"):
        return True
    return any(_would_have_picked(scene, turn, lattice, reading) for turn in declined)


def refers_back(reading: Reading) -> bool:
    """Whether its plan uses the features of an earlier answer."""
    return reading.plan is not None and uses_an_answer(reading.plan)


def _lacks_its_subject(scene: Scene, reading: Reading) -> bool:
    """Whether it has no noun and no condition, and covers all of a layer that a declined question named."""
    if reading.plan is None or conditions_of(reading.plan.steps) or refers_back(reading):
        return False
    if not reading.has("plan.no_subject"):
        return reading.has("plan.anything")
    named = (_layers_in(lattice_of(scene, turn.question, scene.glossary)) for turn in scene.unanswered)
    return any(scene.layer_of(reading.plan) in layers for layers in named)


def _would_have_picked(scene: Scene, turn: Turn, now: Lattice, reading: Reading) -> bool:
    """Whether it named other features, or narrowed the last ones in a way that this question does not say again."""
    then = lattice_of(scene, turn.question, scene.glossary)
    said = {edge.category for edge in then.edges}
    if (
        _layers_in(then)
        and said.isdisjoint(("pronoun", "ones", "there"))
        and then.opening.isdisjoint(("mark", "and", "not", "with"))
    ):
        return True
    is_lacking = turn.answer.status == "missing_data" or turn.answer.text.startswith(GOES_ON)
    if is_lacking and reading.has("edit.change"):
        return False
    return not _picks_in(then, with_fields=not is_lacking) <= _picks_in(now, with_fields=True)


def _layers_in(words: Lattice) -> set[object]:
    return {links_of(edge)[0].layer for edge in words.sure(0.84, "layer")}


def _picks_in(words: Lattice, *, with_fields: bool) -> set[object]:
    """The words that could narrow or rank features."""
    ones = positions(edge for edge in words.edges if edge.category == "ones")
    edges = [edge for edge in words.edges if edge.category in _PICKING and edge.start not in ones]
    edges += words.sure(0.84, "value", "name", *["field"] * with_fields)
    return {words.tokens[at].words for at in positions(edges)}
