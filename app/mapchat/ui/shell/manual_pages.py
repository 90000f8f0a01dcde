"""The manual's Markdown as pages that a QTextBrowser can show."""

import posixpath
import re
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage

from mapchat.bundled import MANUAL, RESOURCES
from mapchat.errors import StorageError

SCHEME = "manual"
HOME = "README.md"
_IMAGE_WIDTH = 700


@dataclass(frozen=True)
class Page:
    title: str
    html: str
    text: str  # for Find
    links: tuple[str, ...] = ()
    images: tuple[str, ...] = ()


@dataclass(frozen=True)
class Manual:
    """Both are by their paths in the checkout, such as docs/plans.md."""

    pages: dict[str, Page]  # in the order of the README's table
    images: dict[str, QImage]

    @property
    def contents(self) -> list[str]:
        """The names of the manual's pages, without the plain texts that they link to."""
        return [name for name in self.pages if name.endswith(".md")]


def read_manual(pixel_ratio: float = 1) -> Manual:
    """The README, the pages under docs/, and all that they link to. Safe on a worker. Raises StorageError."""
    pages: dict[str, Page] = {}
    pending = [HOME, *sorted(f"docs/{path.name}" for path in (MANUAL / "docs").glob("*.md"))]
    try:
        for name in pending:
            if name not in pages:
                pages[name] = _page(name, _file(name).read_text(encoding="utf-8"))
                pending += [link for link in pages[name].links if _file(link).is_file()]
    except (OSError, UnicodeError) as error:
        raise StorageError(f"The manual cannot be read: {error}. Install MapChat again.") from error
    # The README mentions some pages in passing, and ends with the table of them all.
    listed = list(dict.fromkeys(reversed(pages[HOME].links)))[::-1]
    ordered = {name: pages[name] for name in (HOME, *listed, *pages) if name in pages}
    return Manual(ordered, {name: _image(name, pixel_ratio) for page in pages.values() for name in page.images})


def _file(name: str) -> Path:
    folder, _, rest = name.partition("/")
    return RESOURCES / rest if folder == "resources" else MANUAL / name


def _image(name: str, pixel_ratio: float) -> QImage:
    """Scaled here, since a text browser scales coarsely."""
    image = QImage(str(_file(name)))
    if image.width() > _IMAGE_WIDTH:
        image = image.scaledToWidth(round(_IMAGE_WIDTH * pixel_ratio), Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(pixel_ratio)
    return image


def _page(name: str, source: str) -> Page:
    if not name.endswith(".md"):
        return Page(posixpath.basename(name), f"<pre>{escape(source)}</pre>", source)
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = markdown.parse(source)
    inline = [child for token in tokens for child in token.children or ()]
    links, images = (
        tuple(filter(None, (_rewritten(token, attribute, name) for token in inline if token.type == kind)))
        for kind, attribute in (("link_open", "href"), ("image", "src"))
    )
    headings = [(token, _plain(after)) for token, after in pairwise(tokens) if token.type == "heading_open"]
    for token, title in headings:
        token.attrSet("id", re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-"))  # as GitHub does
    html = markdown.renderer.render(tokens, markdown.options, {}).replace("\n</code></pre>", "</code></pre>")
    html = html.replace("<table>", '<table cellspacing="0" cellpadding="5" width="100%">')
    return Page(headings[0][1] if headings else name, html, "\n".join(map(_plain, tokens)), links, images)


def _plain(token: Token) -> str:
    if token.type == "inline":
        return "".join(map(_plain, token.children or ()))
    return {"softbreak": " ", "image": ""}.get(token.type, token.content)


def _rewritten(token: Token, attribute: str, page: str) -> str | None:
    """Gives a relative address the manual's scheme, and returns the file that it names."""
    address = urlsplit(str(token.attrGet(attribute)))
    if address.scheme:
        return None
    name = posixpath.normpath(posixpath.join(posixpath.dirname(page), address.path)) if address.path else page
    token.attrSet(attribute, f"{SCHEME}:/{name}" + f"#{address.fragment}" * bool(address.fragment))
    return name
