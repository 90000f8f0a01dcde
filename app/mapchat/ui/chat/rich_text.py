"""An answer's text as HTML in which data stays text."""

from mapchat.conversation.turn import Turn
from mapchat.ui.chat.markdown import markdown_html
from mapchat.ui.theme import accent, escaped


def anchor(target: str, text: str) -> str:
    return f'<a href="{target}" style="color:{accent().name()}; text-decoration:none">{escaped(text)}</a>'


def answer_html(turn: Turn, *, brief: bool) -> str:
    """Each name links to "feature:N", N being its place in `turn.links`. `brief` leaves the listing to the card."""
    text = turn.answer.text
    if brief and turn.listing:
        return escaped(text[: turn.listing[0]] + text[turn.listing[1] :])
    spans = [
        (link.start, link.end, anchor(f"feature:{n}", text[link.start : link.end])) for n, link in enumerate(turn.links)
    ]
    if turn.provider != "builtin":
        return markdown_html(text, spans + [(start, end, _doubted(text[start:end])) for start, end in turn.doubts])
    pieces, at = [], 0
    for start, end, html in spans:
        pieces += [escaped(text[at:start]), html]
        at = end
    return "".join([*pieces, escaped(text[at:])])


def _doubted(text: str) -> str:
    return f'<span style="background:#FFE08A; color:#4A3500">{escaped(text)} (unverified)</span>'
