"""Drops the words that mean nothing where they stand."""

from dataclasses import replace

from mapchat.planner.items import DATA_TAGS, Item, first

_NOT_VERBS = ("other", "another", "current", "whole", "entire")
_EMPTY = {"article", "filler", "all_of", "partly", "word_word"}


def without_courtesies(items: list[Item]) -> list[Item]:
    """What is dropped hands its pause, and whether it was an article or a verb, to the next item."""
    kept: list[Item] = []
    pause, article, after_verb = "", "", False
    for item, following in zip(items, [*items[1:], None], strict=False):
        opens = not kept or "stop" in (pause, item.pause)
        verb = "soft" in item and not opens and item.words[0] not in _NOT_VERBS
        pause = "stop" if "stop" in (pause, item.pause) else item.pause or pause
        meant = _in_context(item, kept, following, opens=opens)
        if (meant.tags and meant.tags.keys() <= _EMPTY) or (
            "filler" in meant and meant.words in (("m",), ("may",), ("re",))
        ):
            article = meant.words[0] if "article" in meant else article
            after_verb |= verb or meant.words in (("do",), ("does",), ("did",))
        else:
            kept.append(replace(meant, pause=pause, article=article or meant.article, after_verb=after_verb))
            pause, article, after_verb = "", "", False
    return kept


def _in_context(item: Item, kept: list[Item], following: Item | None, *, opens: bool) -> Item:
    """Some words mean one thing at the start of a sentence, or beside certain others, and another elsewhere."""
    last = kept[-1] if kept else None
    if item.words == ("that",) and last and "by" in last:  # "with a tourism tag, by that tag"
        return next((item.retagged(**other.tags) for other in reversed(kept) if "field" in other), item)
    if _is_interjection(item, following, opens=opens):
        return item.retagged(filler=True)
    if "moved" in item and "view" not in item:
        return item.retagged(now=True)
    if "there" in item:
        return _there(item, last, following)
    if opens and item.any_of("breakdown", "sort", "command", "count") and not item.any_of("layer", "name"):
        item = item.retagged(**{tag: meaning for tag, meaning in item.tags.items() if tag not in DATA_TAGS})
    return _verb_or_data(item, kept, following, opens=opens) if "soft" in item and "quoted" not in item else item


def _is_interjection(item: Item, following: Item | None, *, opens: bool) -> bool:
    if item.words == ("like",):
        return opens or bool(item.pause)
    return opens and (item.words == ("k",) or ("next" in item and following is not None and bool(following.pause)))


def _there(item: Item, last: Item | None, following: Item | None) -> Item:
    """A place in "far from there", perhaps one in "any schools there", and nothing in "are there"."""
    if last and (last.any_of("from", "to", "of", "near") or item.words[0] == "in"):
        return item.retagged(there=True)
    if last and "is" not in last and not (following and "is" in following):
        return item.retagged(loose_there=True)
    return item.retagged(filler=True)


def _verb_or_data(item: Item, kept: list[Item], following: Item | None, *, opens: bool) -> Item:
    asked_field = following and "of" in following and "field" in item  # "name of the ..."
    meant = _soft(item, opens=opens and not asked_field)
    # In "listed buildings" or "which docks are full" the word is a condition, and the data has nothing to test it on.
    return item.retagged() if "state" in item and "filler" in meant and _describes(kept, following) else meant


def _describes(kept: list[Item], following: Item | None) -> bool:
    """Whether a word between these stands where an adjective would."""
    before_noun = following and following.any_of("layer", "value") and not following.article
    if before_noun and not first(kept[-1:], "layer", "value", "is", "pronoun", "relative", "ones"):
        return True
    ends = following is None or bool(following.pause)
    return ends and bool(first(kept[-1:], "is", "not")) and not first(kept, "field")


def _soft(item: Item, *, opens: bool) -> Item:
    """A verb that opens a sentence, or a word that the data only faintly echoes, is only that."""
    tags = {tag: meaning for tag, meaning in item.tags.items() if tag not in (*DATA_TAGS, "state")}
    for tag in DATA_TAGS:
        links = [link for link in item.links(tag) if link.score > (0.75 if tag != "value" else 0.9)]
        if links and (not opens or tag == "layer"):
            tags[tag] = links
    return item.retagged(**tags) if tags.keys() - {"soft"} else item.retagged(filler=True)
