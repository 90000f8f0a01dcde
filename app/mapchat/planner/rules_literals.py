"""The first rules, which still see every word: numbers, dates, names, and fields with their values."""

import re

import numpy as np
import pyarrow.compute as pc

from mapchat.geo.shapes import Kind
from mapchat.geo.text import fold
from mapchat.planner.items import DATA_TAGS, Comparison, Item, Link, merged, places_in
from mapchat.planner.lexicon import lexicon
from mapchat.planner.linker import Linker
from mapchat.planner.patterns import Match, Rewritten, Rules
from mapchat.planner.plans import missing, unclear
from mapchat.planner.vocabulary import PARTIAL
from mapchat.planner.words import singulars
from mapchat.query.units import UNITS

rules = Rules()


@rules.on("a=superlative|comparative|how|adjective")
def adjective_names_a_field(match: Match, linker: Linker) -> Rewritten:
    item = match["a"]
    adjective = next(item[tag] for tag in ("superlative", "comparative", "how", "adjective") if tag in item)
    tags = item.tags | {"concept": adjective.concept}
    if adjective.concept not in ("size", "time") and "field" not in item:
        tags["field"] = linker.fields((adjective.concept,))
    return [item.retagged(**tags)]


@rules.on("word=*")
def unlit(match: Match, linker: Linker) -> Rewritten:
    """An unknown word that is "un" or "in" before a yes-or-no field is that field's no."""
    item = match["word"]
    root = re.sub(r"^(un|in|non)", "", item.words[0]) if len(item.words) == 1 and not item.tags else ""
    links = (
        [link for link in linker.fields((root,)) if link.score > 0.8 and link.column.yes_no]
        if root and root != item.words[0]
        else []
    )
    return [item.retagged(**{"not": True}), item.retagged(field=links)] if links else None


@rules.on("number|article scale")
def scaled_number(match: Match, _: Linker) -> Rewritten:
    item = match["number"]
    return (
        match.becomes(number=item.tags.get("number", 1) * match["scale"]["scale"])
        if "number" in item or item.words == ("a",)
        else None
    )


@rules.on("article unit")
def a_mile(match: Match, _: Linker) -> Rewritten:
    return (
        [match["article"].retagged(number=1.0), match["unit"]] if match["article"].words in (("a",), ("an",)) else None
    )


@rules.on("month day=number|ordinal|* year=number", "day=* of? month year=number", "month of? year=number")
def worded_date(match: Match, _: Linker) -> Rewritten:
    year, day = match["year"]["number"], match.get("day")
    digits = "".join(filter(str.isdigit, day.text)) if day else ""
    if not 1000 <= year <= 2999 or (day and not (digits and 1 <= int(digits) <= 31 and len(day.text) <= 4)):
        return None
    return match.becomes(date=f"{year:.0f}-{match['month']['month']:02}" + (f"-{int(digits):02}" if day else ""))


@rules.on("month day=number|ordinal? and|to date", "day=number|ordinal month and|to date")
def date_without_its_year(match: Match, _: Linker) -> Rewritten:
    """ "March 1 to June 30, 2024" """
    day, last = match.get("day"), match["date"]["date"]
    digits = "".join(filter(str.isdigit, day.text)) if day else ""
    if last is None or (day and not (digits and 1 <= int(digits) <= 31)):
        return None
    date = f"{last[:4]}-{match['month']['month']:02}" + (f"-{int(digits):02}" if day else "")
    return [merged([match["month"], day], date=date), *match.items[-2:]] if date <= last else None


@rules.on("date")
def ambiguous_date(match: Match, _: Linker) -> Rewritten:
    if match["date"]["date"] is None:
        raise unclear(f"In {match['date'].text}, which is the day and which the month? Write it as YYYY-MM-DD.")
    return None


@rules.on("number s=filler")
def decade(match: Match, _: Linker) -> Rewritten:
    start = match["number"]["number"]
    if match["s"].words != ("s",) or start % 10 or not 1000 <= start <= 2990:
        return None
    return match.becomes(test=Comparison("between", start, start + 9, temporal=True))


@rules.on("number or_more? unit")
def quantity(match: Match, _: Linker) -> Rewritten:
    number, unit = match["number"]["number"], match["unit"]
    amount = merged([match["number"], unit], amount=number, unit_of=unit["unit"], said_unit=unit)
    if UNITS[unit["unit"]].base == "m":
        amount.tags["metres"] = number * UNITS[unit["unit"]].size
    return [amount, *filter(None, [match.get("or_more")])]


@rules.on("layer row number")
def row_of_layer(match: Match, _: Linker) -> Rewritten:
    layer, row = match["layer"].links("layer")[0].layer, int(match["number"]["number"])
    if not 0 <= row < len(layer.data):
        raise missing(f"{layer.name} has no row {row}.")
    return match.becomes(name=[Link(layer, 1, rows=(row,), label=layer.labels(np.array([row]))[0])])


@rules.on("noun=layer|field sign=count|without|field? number")
def numbered_feature(match: Match, linker: Linker) -> Rewritten:
    """ "district 7" or "zip 28203": the feature with that number, or the value of a field."""
    noun, number, sign = match["noun"], match["number"], match.get("sign")
    if not number.text.replace(".", "", 1).isdigit() or match.precedes("or_more", "dash", "plain_unit"):
        return None
    if (sign and sign.words not in (("#",), ("no",), ("number",), ("id",))) or (number.pause and not sign):
        return None
    if noun.plural and "layer" in noun and not match.precedes("and", "or") and not sign:
        return None
    names = _numbered(noun, number, linker)
    if not names:
        return None
    values = [
        Link(link.layer, link.score, link.field, (number.text,)) for link in noun.links("field") if link.score > 0.8
    ]
    return match.becomes(name=names, numbered=noun, **({"value": values} if values else {}))


def _numbered(noun: Item, number: Item, linker: Linker) -> list[Link]:
    found = []
    layers = {link.layer: link.score for link in noun.links("layer")}
    for layer, score in layers.items():
        label = layer.data.label_column
        own = [link.field for link in linker.vocabularies[layer.id].as_field((*noun.words[-1:], "number"))]
        own += [link.field for link in noun.links("field", layer)]
        own += [
            name
            for name, column in layer.columns.items()
            if singulars(tuple(fold(name).replace("_", " ").split()))[-1:] in (("id",), ("no",), ("number",), ("ref",))
            and not fold(name).startswith(("osm", "object"))
        ]
        for column in (layer.columns[name] for name in dict.fromkeys([*([label.name] if label else []), *own])):
            if column.numbers is not None and len(rows := np.flatnonzero(column.numbers == number["number"])):
                if len(rows) == 1 or column is label:
                    found.append(
                        Link(layer, score, column.name, (number.text,), tuple(rows.tolist()), layer.labels(rows[:1])[0])
                    )
                    break
            elif column is label and column.type == "text":
                parts = linker.vocabularies[layer.id].as_part_of_name(number.words)
                if len(parts) == 1:
                    found.append(Link(layer, score * 0.9, label.name, parts[0].values, parts[0].rows, parts[0].label))
                    break
    return found


@rules.on("numbered and|or? number", "numbered and|or number")
def another_numbered_feature(match: Match, linker: Linker) -> Rewritten:
    """ "districts 2 and 3" """
    noun, number = match["numbered"]["numbered"], match["number"]
    names = _numbered(noun, number, linker)
    if not names or match.precedes("field", "unit", "or_more") or not (match.get("and") or number.pause == "comma"):
        return None
    return [*match.items[:-1], number.retagged(name=names, numbered=noun)]


@rules.on("number")
def bare_code(match: Match, linker: Linker) -> Rewritten:
    """ "in 28203": a long number that is a polygon's name."""
    number = match["number"]
    if not (
        number.text.isdigit()
        and len(number.text) >= 5
        and (
            match.before is None
            or match.follows("in", "of", "for", "instead", "and", "or", "from", "to", "relation", "outside", "is")
        )
    ):
        return None
    names = [
        link
        for vocabulary in linker.vocabularies.values()
        if vocabulary.layer.shapes.kind == Kind.POLYGON
        for link in _numbered(number.retagged(layer=[Link(vocabulary.layer, 1)]), number, linker)
    ]
    zips = [Link(link.layer, link.score, link.field, (number.text,)) for link in linker.fields(("zip",))]
    tags = {"name": names} if names else {}
    if zips and match.follows("in"):
        tags["value"] = zips
    return [number.retagged(**tags)] if tags and not match.precedes("field") else None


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
    # "Denton County" and "city of Allen" are polygons first, and attributes only where there is none.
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


@rules.on("name noun=layer|value|thing", "noun=layer|value|thing of? article? name")
def apposition(match: Match, _: Linker) -> Rewritten:
    """ "the Wesley Heights historic district", "the city of Allen", "the Klaus K hotel" """
    name, noun = match["name"], match["noun"]
    if match.items[-1].pause or (
        "called" not in name and match.follows("wh", "count", "nearest", "by", "superlative") and noun is match.items[0]
    ):
        return None
    if "explicit" in noun or (match.get("of") and "measure" in noun) or (match.get("article") and not match.get("of")):
        return None
    kept = [link for link in name.links("name") if noun.links("layer", link.layer) or _has_value(link, noun)]
    if match.precedes("count") and places_in(name):
        return None
    several = noun.plural and "called" not in name and not (name is match.items[0] and match.follows("and", "or"))
    if not kept or (several and (any(not link.sure for link in kept) or "value" in name or noun is match.items[0])):
        return None
    places = {"value": name["value"]} if "value" in name and kept[0].layer.shapes.kind == Kind.POLYGON else {}
    return match.becomes(name=kept, **places, **({"called": True} if "called" in name else {}))


def _has_value(name: Link, noun: Item) -> bool:
    for link in noun.links("value", name.layer):
        cells = name.layer.columns[link.field].cells(np.array(name.rows[:50]))
        if link.score > PARTIAL and set(map(str, cells)) & set(link.values):
            return True
    return False


@rules.on("name|value place_word", "name|value noun=layer|field|soft limits=soft")
def place_and_its_area(match: Match, _: Linker) -> Rewritten:
    """ "the X area", "the X city limits" """
    name = match["name"]
    if limits := match.get("limits"):
        return [name] if limits.words == ("limits",) else None
    is_place = any(link.layer.shapes.kind == Kind.POLYGON for link in name.links("name")) or name.text[0].isupper()
    measured = (
        not match.follows("in", "article", "of", "outside", "for", "from", "near", "instead")
        or singulars(name.words) in lexicon().things
    )
    return [name] if is_place and not measured and not match["place_word"].pause else None


@rules.on("value limits=soft")
def limits_of_no_place(match: Match, _: Linker) -> Rewritten:
    """ "the city limits" asks for a boundary, which a word of some value cannot stand in for."""
    value, limits = match["value"], match["limits"]
    if limits.words[0] not in ("limits", "boundary", "boundaries") or value.any_of("layer", "name"):
        return None
    if any(link.score > PARTIAL for link in value.links("value")):
        return None
    return [Item(f"{value.text} {limits.text}", value.start, limits.end, value.words + limits.words)]


@rules.on("all_of article? name")
def all_of_a_place(match: Match, _: Linker) -> Rewritten:
    return [match["name"], match["all_of"].retagged(all=True)]
