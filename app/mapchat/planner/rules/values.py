"""Rules for text to look for, and for fields with their values."""

import re

import pyarrow.compute as pc

from mapchat.geo.text import fold
from mapchat.planner.items import DATA_TAGS, Comparison, Item, Link, merged
from mapchat.planner.linking.linker import Linker
from mapchat.planner.rules.patterns import Match, Rewritten, Rules

rules = Rules()


def _literal(item: Item) -> str | None:
    """What the user typed, if it could be a piece of text to look for."""
    if "quoted" in item:
        return str(item["quoted"])
    grammar = item.any_of(
        "article", "filler", "is", "have", "in", "of", "wh", "and", "or", "not", "without", "pronoun", "count", "view"
    )
    return item.text if not grammar or (item.text.isupper() and len(item.text) == 1) else None


@rules.on("about=field|named? soft|relative? filler? not? text article? word=*")
def text_test(match: Match, _: Linker) -> Rewritten:
    """ "name starts with Mc" """
    word, about, op = match["word"], match.get("about"), match["text"]["text"]
    literal = _literal(word)
    names_a_field = about is not None and ("named" in about or not about.any_of("layer", "value"))
    if literal is None or (match.get("soft") and not about) or (about and not names_a_field):
        return None
    if op == "contains" and not names_a_field and "quoted" not in word:
        return None
    about = about if about and "field" in about else None
    return match.becomes(test=Comparison(op, literal, about=about, negate=bool(match.get("not"))), text_test=True)


@rules.on("word_word? word=* soft? in owner=article|pronoun? layer? about=field")
def word_in_field(match: Match, _: Linker) -> Rewritten:
    """ "with volunteer in the name" """
    literal, about = _literal(match["word"]), match["about"]
    introduced = match.follows("have", "without", "text", "not") or "quoted" in match["word"] or match.get("word_word")
    texts = [link for link in about.links("field") if link.column.type == "text"]
    if literal is None or not introduced or not texts or "layer" in about or "number" in match["word"]:
        return None
    if match["word"].any_of("field", "layer") and about.words[-1:] not in (("name",), ("names",), ("address",)):
        return None
    return match.becomes(test=Comparison("contains", literal, about=about), text_test=True)


@rules.on("text_test or article? word=*")
def or_other_text(match: Match, _: Linker) -> Rewritten:
    word, test = match["word"], match["text_test"]["test"]
    if not ("quoted" in word or word.tags.keys() <= set(DATA_TAGS)) or match.precedes("is", "text", "cmp", "number"):
        return None
    other = Comparison(test.op, _literal(word) or word.text, about=test.about, negate=test.negate)
    return [
        match["text_test"],
        match["or"].retagged(**{"and" if test.negate else "or": True}),
        word.retagged(test=other),
    ]


@rules.on("named word=*")
def called(match: Match, _: Linker) -> Rewritten:
    word = match["word"]
    if any(link.sure for link in word.links("name")):
        return [word.retagged(name=word["name"], called=True)]
    literal = _literal(word)
    if literal is None or not ("quoted" in word or word.text[0].isupper() or "name" in word):
        return None
    return match.becomes(test=Comparison("contains" if "name" in word else "eq", literal))


def _values_in(about: Item, word: Item, linker: Linker) -> list[Link]:
    fields = {(link.layer, link.field): link.score for link in about.links("field")}
    found = [link for layer, field in fields for link in linker.vocabularies[layer.id].in_field(field, word.words)]
    found += [
        link
        for tag in ("name", "value")
        for link in word.links(tag)
        if link.rows and (link.layer, link.field) in fields and link.sure
    ]
    # A value named together with its field outranks any bare value.
    return [
        Link(link.layer, 1 + link.score * fields[link.layer, link.field], link.field, link.values) for link in found
    ]


def _as_value(match: Match, about: Item, word: Item, linker: Linker) -> Rewritten:
    links = _values_in(about, word, linker)
    if not links or (_literal(word) is None and word.words not in (("no",), ("yes",))):
        return None
    # "X County" and "city of X" are polygons first, and attributes only where there is none.
    places = [link for link in word.links("name") if about.links("layer", link.layer)]
    tags = {"name": places} if places else {"explicit": about}
    return [*filter(None, [match.get("not")]), merged([about, word], value=links, **tags)]


@rules.on("about=field soft? is|of? not? soft? article? word=*")
def field_then_value(match: Match, linker: Linker) -> Rewritten:
    """ "type VFD", "wheelchair = yes" """
    about, word = match["about"], match["word"]
    asks_for_it = match.follows("wh", "by", "distinct") or (
        "name" in word and match.get("is") is not None and "of" in match["is"] and "layer" not in about
    )
    if (
        asks_for_it
        or word.pause
        or (word.words == ("no",) and not match.get("is"))
        or ("layer" in word and not match.get("is"))
    ):
        return None
    if about.words in (("name",), ("names",)) and not match.follows("have"):
        return None
    found = _as_value(match, about, word, linker)
    if found is None and ("quoted" in word or (match.get("is") and match["is"].text == "=" and "number" not in word)):
        test = Comparison("eq", word.tags.get("quoted", word.text), about=about, negate=bool(match.get("not")))
        return match.becomes(test=test)
    return found


@rules.on("word=* about=field")
def value_then_field(match: Match, linker: Linker) -> Rewritten:
    """ "clothing stores", "the A train", "a Parkway address" """
    word, about = match["word"], match["about"]
    if (
        about.pause
        or word.any_of("explicit", "count", "layer")
        or ("number" in word and not any(link.column.numbers is None for link in about.links("field")))
    ):
        return None
    if about.words[-1:] in (("name",), ("names",)) or ("soft" in word and not word.text[0].isupper()):
        return None
    if found := _as_value(match, about, word, linker):
        return found
    literal = _literal(word)
    if (
        literal
        and word.text[0].isupper()
        and match.follows("article")
        and word.start
        and not any(link.sure for link in word.links("name"))
    ):
        for link in about.links("field"):
            column = link.column
            if column.type == "text" and pc.any(pc.match_substring(column.folded, fold(literal))).as_py():
                return match.becomes(test=Comparison("contains", literal, about=about))
    return None


@rules.on("article letter=*")
def the_letter(match: Match, linker: Linker) -> Rewritten:
    """In "the A" the capital is a value, and not an article to drop."""
    letter = match["letter"]
    if match["article"].words != ("the",) or not re.fullmatch("[A-Z]", letter.text) or letter.any_of("field", "layer"):
        return None
    links = [link for v in linker.vocabularies.values() for link in v.as_value(letter.words) if link.sure]
    return [letter.retagged(value=links) if links else letter.retagged()]


@rules.on("explicit and|or? article? word=*", "explicit and|or article? word=*")
def more_values_after(match: Match, linker: Linker) -> Rewritten:
    """ "routes A, C or E" """
    about, word = match["explicit"]["explicit"], match["word"]
    if (
        not (match.get("and") or word.pause == "comma")
        or _literal(word) is None
        or not (links := _values_in(about, word, linker))
    ):
        return None
    return [match["explicit"], *filter(None, [match.get("and")]), word.retagged(value=links, explicit=about)]


@rules.on("word=* and|or article? explicit", "word=* explicit")
def more_values_before(match: Match, linker: Linker) -> Rewritten:
    """ "the 4 or 5 train" """
    about, word = match["explicit"]["explicit"], match["word"]
    if "explicit" in word or not (match.get("and") or match["explicit"].pause == "comma") or _literal(word) is None:
        return None
    links = _values_in(about, word, linker)
    return [word.retagged(value=links, explicit=about), *match.items[1:]] if links else None
