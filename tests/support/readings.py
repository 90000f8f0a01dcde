"""The parser's readings of a question, however sure it is of them."""

from mapchat.language.glossary import lattice_of
from mapchat.language.scene import Scene
from mapchat.language.sentences import readings
from mapchat.language.stored import one_line


def plans(talk, conversation):
    """Its turns are parted by " / ". The likeliest plan of the last comes first."""
    *earlier, question = conversation.split(" / ")
    for each in earlier:
        assert talk.ask(each).status == "answered", each
    scene = Scene(question, talk.snapshot, talk.store.begin(talk.session).turns)
    return [one_line(each.plan) for each in readings(scene, lattice_of(scene, question, {})) if each.plan]


def last_answer(talk, conversation):
    *earlier, last = (talk.ask(question) for question in conversation.split(" / "))
    assert [answer.status for answer in earlier] == ["answered"] * len(earlier)
    return last
