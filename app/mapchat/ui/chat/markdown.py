"""A model's Markdown as HTML that loads no image and links nowhere."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_PLACEHOLDER = re.compile("\ue000(\\d+)\ue001")


@cache
def _renderer() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # With these rules off, an image, a link or a tag shows as the text that the model wrote.
    return (
        MarkdownIt("commonmark", {"html": False, "breaks": True})
        .enable(["table", "strikethrough"])
        .disable(["image", "link", "autolink", "reference"])
    )


def markdown_html(text: str, spans: Sequence[tuple[int, int, str]] = ()) -> str:
    """`spans` are parts of the text to replace with HTML of our own."""
    text, spans = re.sub("[\ue000\ue001]", " ", text), sorted(spans)
    for number, (start, end, _) in reversed(list(enumerate(spans))):
        text = f"{text[:start]}\ue000{number}\ue001{text[end:]}"
    html = re.sub(r'<code class="[^"]*">', "<code>", str(_renderer().render(text)))
    html = html.replace(
        "<table>", '<table cellspacing="0" cellpadding="3" border="1" style="border-collapse:collapse">'
    )
    return _PLACEHOLDER.sub(lambda match: spans[int(match[1])][2], html).strip()
