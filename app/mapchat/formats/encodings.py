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
_CODE_PAGES = {
    "cp10000": "mac_roman",
    "cp10006": "mac_greek",
    "cp10007": "mac_cyrillic",
    "cp10029": "mac_latin2",
    "cp10079": "mac_iceland",
    "cp10081": "mac_turkish",
    "cp20866": "koi8_r",
    "cp20932": "euc_jp",
    "cp20936": "gbk",
    "cp21866": "koi8_u",
    "cp51932": "euc_jp",
    "cp51936": "gbk",
    "cp51949": "cp949",
    "cp54936": "gb18030",
    "euc": "euc_jp",
    "ks_c_5601-1987": "cp949",
    "windows-31j": "cp932",
}
# Windows writes its own larger sets under these names.
_SUPERSETS = {"big5": "cp950", "euc_kr": "cp949", "gb2312": "gbk", "shift_jis": "cp932", "tis-620": "cp874"}
_NON_ASCII_WORD = re.compile(rb"[\x21-\x7e]{0,30}[\x80-\xff][\x21-\xff]*")
_DENSE = ("cp874", "cp932", "cp949", "cp950", "euc_jp", "gb18030", "gbk")
_ODD_IN_UTF8 = re.compile(r"[\u0180-\u019f\u0220-\u02af\u0500-\u052f\u0700-\u07ff]")
_NOT_IN_WESTERN_WORDS = re.compile(r"[^\W\d][\ufffd‡ˆ‰‹†ƒ„…˜›¢£¤¥¦§¨¬¯±³¹¼½¾¿ŸŽ]+[^\W\d]|\ufffd")  # noqa: RUF001


def detect_encoding(content: bytes, declared: str | None = None) -> tuple[str, bool]:
    """The encoding, and whether it is a guess. `declared` is believed unless the bytes contradict it."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if content.startswith(mark):
            return encoding, False
    if content.isascii():
        return declared or "utf-8", False
    if _fits(content, "utf-8") and not (declared and _is_likelier_than_utf8(content, declared)):
        return "utf-8", False
    if declared and _fits(content, declared):
        return declared, False
    return _guess(b" ".join(_NON_ASCII_WORD.findall(content)[:3000])), True


def encoding_of_text_file(head: bytes) -> tuple[str, list[str]]:
    """The encoding of a file that names none, from its first bytes, and a warning if that is a guess."""
    if wide := _wide_encoding(head[:200]):
        return wide, []
    encoding, guessed = detect_encoding(head)
    return encoding, [f"The text is not UTF-8; read as {encoding}."] if guessed else []


def known_encoding(name: str) -> str | None:
    """Python's name for an encoding, from any of the ways in which files spell it."""
    name = re.sub(r"^(ansi|oem|codepage)[\s_-]*(?=\d)", "", name.strip().strip("\"'").lower())
    name = re.sub(r"^(iso)?[\s_-]*8859[\s_-]*", "iso8859-", name)
    name = re.sub(r"^(x-)?(windows|win|cp|ibm|ms|dos)?[\s_-]*(?=\d+$)", "cp", name)
    if re.fullmatch(r"cp(2859[1-9]|2860[35])", name):
        name = f"iso8859-{int(name[2:]) - 28590}"
    try:
        found = codecs.lookup(_CODE_PAGES.get(name, name.removeprefix("x-"))).name
        b"a ".decode(found, "replace")  # some codecs, such as hex, are not of text
    except (LookupError, ValueError):
        return None
    return _SUPERSETS.get(found, found)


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


def _is_likelier_than_utf8(content: bytes, declared: str) -> bool:
    """Other text is hardly ever valid UTF-8, but a word or two of Chinese, Korean or Thai can be, by chance."""
    if declared not in _DENSE or not _fits(content, declared):
        return False
    text = content.decode("utf-8", "replace")
    return bool(_ODD_IN_UTF8.search(text)) or not re.search(r"[\u0800-\ufffc]|[A-Za-z][^\0-\x7f]|[^\0-\x7f]{4}", text)


def _guess(words: bytes) -> str:
    from charset_normalizer import from_bytes

    # Latin scripts scatter their accented letters among ASCII ones; other scripts have whole runs.
    high = len(re.findall(rb"[\x80-\xff]", words))
    latin = len(re.findall(rb"[A-Za-z]", words)) > high or not re.search(rb"[\x80-\xff]{3}", words)
    if latin and not _NOT_IN_WESTERN_WORDS.search(words.decode("cp1252", "replace")):
        return "cp1252"
    best = from_bytes(words, cp_isolation=_LATIN if latin else _OTHER).best()
    return best.encoding if best else "cp1252"
