"""E-mail addresses and phone numbers, which no note may hold."""

import re

_EMAIL = re.compile(r"[^\s@“”\"(),;]+@[\w-]+(?:\.[\w-]+)+")
# Seven or more digits in groups, unless they make a date, a decimal or a figure with thousands separators.
_PHONE = re.compile(r"(?<![\w.,])(?!\d{4}-\d\d-\d\d\b)(?!-?\d+\.\d+(?![.\d-]))\+?\(?\d(?:[ ./()-]{0,3}\d){6,14}(?!\d)")


def without_contacts(text: str) -> str:
    return _PHONE.sub("[phone]", _EMAIL.sub("[e-mail]", text))


def has_contacts(text: str) -> bool:
    return without_contacts(text) != text
