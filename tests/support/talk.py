"""A conversation with no window."""

from mapchat.assistant import conversation
from mapchat.assistant.question import Question
from mapchat.plan.grammar import is_written_as_plan
from mapchat.project.opening import posed
from mapchat.project.privacy import Privacy


class Talk:
    def __init__(self, snapshot, store, session="talk"):
        self.snapshot, self.store, self.session = snapshot, store, session
        self.streamed = []

    def ask(self, text, view=None, select=None, hide=(), is_plan=False):
        """The view stays where it was last put."""
        self.snapshot = posed(self.snapshot, view, select or {}, ())
        snapshot = posed(self.snapshot, None, {}, hide)
        self.reply = conversation.ask(
            Question(
                text,
                snapshot,
                self.store.settings,
                self.store.begin(self.session),
                Privacy.of(snapshot),
                is_plan=is_plan or is_written_as_plan(text),
            ),
            self.store,
            self.streamed.append,
        )
        return self.reply.full_answer(snapshot)

    def run(self, plan, **options):
        return self.ask(plan, is_plan=True, **options)

    def names(self, text, **options):
        answer = self.ask(text, **options)
        assert answer.status == "answered", answer.text
        return [feature.label for feature in answer.features]


class Clock:
    """One that the test moves."""

    def __init__(self, now):
        self.now = now

    def __call__(self):
        return self.now
