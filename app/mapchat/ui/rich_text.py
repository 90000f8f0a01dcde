"""An answer's text as HTML in which data stays text."""

from mapchat.conversation.turn import Turn
from mapchat.ui.theme import accent, escaped


def anchor(target: str, text: str) -> str:
    return f'<a href="{target}" style="color:{accent().name()}; text-decoration:none">{escaped(text)}</a>'


def answer_html(turn: Turn, *, brief: bool) -> str:
    """Each name links to "feature:N", N being its place in `turn.links`. `brief` leaves the listing to the card."""
    text, pieces, at = turn.answer.text, [], 0
    if brief and turn.listing:
        return escaped(text[: turn.listing[0]] + text[turn.listing[1] :])
    for number, link in enumerate(turn.links):
        pieces += [escaped(text[at : link.start]), anchor(f"feature:{number}", text[link.start : link.end])]
        at = link.end
    return "".join([*pieces, escaped(text[at:])])
