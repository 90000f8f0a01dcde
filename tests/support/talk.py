"""A conversation with no window."""

from mapchat.chat import conversation
from mapchat.project.opening import posed


class Talk:
    def __init__(self, snapshot, store):
        self.snapshot, self.store = snapshot, store

    def ask(self, text, view=None, select=None, hide=()):
        """The view stays where it was last put."""
        self.snapshot = posed(self.snapshot, view, select or {}, ())
        snapshot = posed(self.snapshot, None, {}, hide)
        self.reply = conversation.ask(conversation.Question(text, snapshot, self.store.begin("talk")), self.store)
        return self.reply.full_answer(snapshot)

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
