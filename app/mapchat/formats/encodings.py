"""Works out how a file's text is encoded."""

import codecs
import re

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_LATIN = ["cp1252", "cp1250", "cp1254", "cp1257", "mac_roman", "cp850"]
_OTHER = ["gb18030", "cp932", "cp950", "cp949", "euc_jp", "cp1251", "cp1253", "cp1255", "cp1256", "cp874"]
_NON_ASCII_WORD = re.compile(rb"[\x21-\x7e]{0,30}[\x80-\xff][\x21-\xff]*")
_NOT_IN_WESTERN_WORDS = re.compile(r"[^\W\d][\ufffd‡ˆ‰‹†ƒ„…˜›¢£¤¥¦§¨¬¯±³¹¼½¾¿ŸŽ]+[^\W\d]|\ufffd")  # noqa: RUF001


def detect_encoding(content: bytes, declared: str | None = None) -> tuple[str, bool]:
    """The encoding, and whether it is a guess. `declared` is believed unless the bytes contradict it."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if content.startswith(mark):
            return encoding, False
    if content.isascii():
        return declared or "utf-8", False
    if _fits(content, "utf-8"):  # text in any other encoding is hardly ever valid UTF-8
        return "utf-8", False
    if declared and _fits(content, declared):
        return declared, False
    return _guess(b" ".join(_NON_ASCII_WORD.findall(content)[:3000])), True


def encoding_of_text_file(head: bytes) -> tuple[str, list[str]]:
    """For a file that names none: the encoding, and a warning if that is a guess."""
    if wide := _wide_encoding(head[:200]):
        return wide, []
    encoding, guessed = detect_encoding(head)
    return encoding, [f"The text is not UTF-8; read as {encoding}."] if guessed else []


def _wide_encoding(head: bytes) -> str | None:
    """UTF-16 with no byte order mark shows itself by a zero in every other byte."""
    for zeros, encoding in ((head[1::2], "utf-16-le"), (head[::2], "utf-16-be")):
        if len(zeros) > 3 and zeros.count(0) > 0.7 * len(zeros) and head.count(0) < 0.6 * len(head):
            return None if head[:2] in _BYTE_ORDER_MARKS else encoding
    return None


def _fits(content: bytes, encoding: str) -> bool:
    """Allows a few bad bytes: a fixed-width field, or the sample's end, can cut a character in two."""
    text = content.decode(encoding, "replace")
    bad = text.count("\ufffd")
    return bad <= 0.05 * (len(text) - len(text.encode("ascii", "ignore")))


def _guess(words: bytes) -> str:
    from charset_normalizer import from_bytes

    # Latin scripts scatter their accented letters among ASCII ones; other scripts have whole runs.
    high = len(re.findall(rb"[\x80-\xff]", words))
    latin = len(re.findall(rb"[A-Za-z]", words)) > high or not re.search(rb"[\x80-\xff]{3}", words)
    if latin and not _NOT_IN_WESTERN_WORDS.search(words.decode("cp1252", "replace")):
        return "cp1252"
    best = from_bytes(words, cp_isolation=_LATIN if latin else _OTHER).best()
    return best.encoding if best else "cp1252"
