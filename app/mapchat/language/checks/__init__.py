"""What makes a plan no reading of a question, or an unlikely one, whatever the grammar allows."""

from mapchat.language.checks import answers, follow_ups, heads, phrasing, scope, words
from mapchat.language.checks.candidate import Candidate


def check_reading(candidate: Candidate) -> None:
    """Gives the reading up, or charges for what is odd in it."""
    answers.check(candidate)
    phrasing.check(candidate)
    scope.check(candidate)
    heads.check(candidate)
    follow_ups.check(candidate)
    words.check(candidate)
