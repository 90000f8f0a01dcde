"""A question with everything that its answer depends on, fixed at the moment of asking."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from mapchat.conversation.request import Request
from mapchat.conversation.revision import Revision
from mapchat.conversation.turn import Turn, history_of
from mapchat.errors import InputError
from mapchat.grounding.context import build_context
from mapchat.memory.recall import Recall
from mapchat.memory.sessions import Session
from mapchat.memory.stores import Stores
from mapchat.plan.grammar import is_written_as_plan
from mapchat.project.privacy import Privacy
from mapchat.project.project import Project
from mapchat.project.snapshot import Snapshot
from mapchat.settings import Settings

MAX_QUESTION_CHARACTERS = 4000


@dataclass(frozen=True)
class Question:
    text: str
    snapshot: Snapshot
    settings: Settings
    session: Session | None = None  # without one there is no history, and nothing is stored
    privacy: Privacy = field(default_factory=Privacy)
    instructions: str = ""
    recall: Recall | None = None
    is_plan: bool = False  # whether `text` is a plan, which is run as it is and goes to no model
    glossary: Mapping[str, str] = field(default_factory=dict)
    revision: Revision | None = None  # whose plan is run, in which case `text` only describes it
    on_card: bool = False  # whether the answer is read from a card, whose order "the second one" then follows

    @classmethod
    def in_project(
        cls, text: str, project: Project, stores: Stores, session: Session | None, snapshot: Snapshot | None = None
    ) -> "Question":
        """Instructions that the user has not approved are left out."""
        settings, privacy, instructions = stores.settings, project.privacy, project.preferences.instructions
        recall = stores.notes.recall(project.key, privacy) if project.path and settings.recall else None
        approved = instructions if instructions and stores.approvals.covers(instructions) else ""
        return cls(
            text,
            snapshot or project.snapshot,
            settings,
            session,
            privacy,
            approved,
            recall,
            is_written_as_plan(text),
            project.preferences.glossary,
        )

    def revising(self, revision: Revision) -> "Question":
        """The question as a revision of an earlier one, in the view that the earlier one was asked in."""
        return replace(self, snapshot=replace(self.snapshot, view=revision.of.view), is_plan=True, revision=revision)

    @property
    def turns(self) -> tuple[Turn, ...]:
        return self.session.turns if self.session else ()

    @property
    def public_turns(self) -> list[Turn]:
        return [turn for turn in self.turns if not turn.private and not self.privacy.covers(turn.uses)]

    def request(self, max_tokens: int | None = None) -> Request:
        """The history, question and map context for a model, with nothing private in them."""
        context = build_context(
            self.privacy.public(self.snapshot),
            self.text,
            max_features=self.settings.max_features_in_extent,
            max_tokens=self.settings.max_context_tokens if max_tokens is None else max_tokens,
        )
        if any(self.snapshot.find(layer) for layer in self.privacy.fields):
            context = context.model_copy(
                update={"omitted": [*context.omitted, "private layers and fields are withheld"]}
            )
        if view := self.privacy.stated_view(self.snapshot):
            omitted = [*context.omitted, "the bounds are rounded outwards, and the pin is withheld"]
            center = (round(view.center[0], 2), round(view.center[1], 2))
            context = context.model_copy(update={"bounds": view, "center": center, "pin": None, "omitted": omitted})
        session_id = self.session.name if self.session else None
        return Request(
            session_id=session_id, history=history_of(self.public_turns), question=self.text, map_context=context
        )


def checked_question(text: str) -> str:
    text = text.encode(errors="replace").decode().strip()
    if not text:
        raise InputError("The question is empty. Type a question, such as “What am I looking at?”")
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise InputError(
            f"The question has {len(text):,} characters, and the limit is {MAX_QUESTION_CHARACTERS:,}. Shorten it."
        )
    return text
