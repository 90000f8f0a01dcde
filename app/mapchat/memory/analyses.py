"""An analysis as a note keeps it: a sentence that makes sense alone, and a plan that can run on another day."""

import re
from collections.abc import Sequence
from contextlib import suppress

from pydantic import Field

from mapchat.conversation.standalone import standalone_plan
from mapchat.conversation.turn import Turn
from mapchat.errors import QueryError
from mapchat.geo.text import name_words, one_line, singular
from mapchat.memory.contacts import has_contacts
from mapchat.plan import nodes as n
from mapchat.plan.functions import is_call
from mapchat.plan.grammar import is_written_as_plan
from mapchat.plan.parsing import parse
from mapchat.plan.printing import plan_text
from mapchat.plan.rewriting import rewritten
from mapchat.storage import Value

_LONGEST_TEXT = 300
_LONGEST_PLAN = 3600  # with its text, it must fit in a question
_RUN_AGAIN = "\n# Run again | "  # the bar marks even a plan of one step as a plan
_CONTINUES = re.compile(
    r"^\W*(and|but|or|also|only|just|now|then|ok|okay|no|not|actually|sorry|(what|how) about|add|drop|exclude|remove"
    r"|make|without|with|include|sort|group|back)\b"
    r"|\b(those|these|them|they|their|it|its|ones?|same|instead|again|too|rest|others?"
    r"|there\W*$|that\W*$|that (?!are|have|is))",
    re.IGNORECASE,
)
_AGAIN = re.compile(r"\b(again|re-?run|repeat|redo)\b", re.IGNORECASE)


class Analysis(Value):
    text: str
    plan: str  # needs no conversation, and has the view that it was asked in as a box
    uses: dict[str, list[str]] = Field(default_factory=dict)

    @property
    def as_question(self) -> str:
        """What to ask in the chat to run it: its plan, with its sentence as a comment."""
        return f"{self.plan}{_RUN_AGAIN}{self.text}"

    def without_its_box(self) -> "Analysis":
        """The analysis with the current view in place of a box, which can say where a private feature is."""
        with suppress(QueryError):
            plan = rewritten(parse(self.plan), lambda node: n.Origin("view") if _is_box(node) else None)
            return self.model_copy(update={"plan": plan_text(plan)})
        return self


def analysis_of(turn: Turn, turns: Sequence[Turn]) -> Analysis | None:
    """None for a command, and for a plan that needs the pin or the selection, or that holds a contact."""
    if turn.answer.is_command:
        return None
    try:
        plan = standalone_plan(turn, turns)
        if len(plan) > _LONGEST_PLAN or any(map(has_contacts, _looked_up(parse(plan)))):
            return None
        text = _sentence(turn, turns)
    except QueryError:
        return None
    is_fit = text and len(text) <= _LONGEST_TEXT and not has_contacts(text)
    return Analysis(text=text, plan=plan, uses=turn.uses) if is_fit else None


def _is_box(node: n.Node) -> bool:
    return isinstance(node, n.Origin) and node.name == "box"


def _looked_up(plan: n.Plan) -> list[str]:
    """The texts and numbers that the plan looks for, which could identify someone. Mere limits are left out."""
    found = []
    for node in n.walk(plan):
        match node:
            case n.Named(text) | n.Literal(str() as text) | n.Rows(_, str() as text):
                found.append(text)
            case n.Call(_, arguments) if is_call(node, "=", "!=", "in"):
                numbers = (each.value for each in arguments if isinstance(each, n.Literal))
                found += [f"{number:.15g}" for number in numbers if isinstance(number, int | float)]
    return found


def _sentence(turn: Turn, turns: Sequence[Turn]) -> str:
    """The asker's own words if they stand alone, and otherwise the reading, which always says everything."""
    if is_written_as_plan(turn.question) and _RUN_AGAIN in turn.question:
        return _punctuated(turn.question.rpartition(_RUN_AGAIN)[2])
    origins = [node for node in n.walk(parse(turn.answer.plan or "")) if isinstance(node, n.Origin)]
    cited = {origin.numbers[0] for origin in origins if origin.name == "answer"}
    question, reading = _punctuated(turn.question), _punctuated(turn.answer.reading or "")
    if earlier := next((each for each in turns if each.number in cited and each.number < turn.number), None):
        return f"{_sentence(earlier, turns)} {question if 'those' in question.lower() else reading}"
    is_usable = not (is_written_as_plan(turn.question) or has_contacts(question)) and len(question) <= _LONGEST_TEXT
    return question if is_usable and stands_alone(turn) else reading


def stands_alone(turn: Turn) -> bool:
    """Whether its question points back at nothing and, unless it came first, names half of the layers that it reads."""
    question = turn.question
    if not turn.answer.plan or is_written_as_plan(question) or turn.is_revision:
        return False
    origins = [node for node in n.walk(parse(turn.answer.plan)) if isinstance(node, n.Origin)]
    said = {singular(word) for word in name_words(question)}
    layers = [origin.name for origin in origins if origin.name not in n.BUILT_IN_TABLES]
    named = [bool(said & set(map(singular, name_words(layer)))) for layer in layers]
    if turn.number <= 1:
        return not _AGAIN.search(question)
    return not _CONTINUES.search(question) and sum(named) * 2 >= len(named) > 0


def _punctuated(text: str) -> str:
    text = one_line(text)
    asks = re.match(r"(how|what|which|where|who|when|is|are|do|does)\b", text, re.IGNORECASE)
    return text and text[0].upper() + text[1:] + ("" if text[-1] in ".?!" else "?" if asks else ".")
