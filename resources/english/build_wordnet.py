"""Derive wordnet.tsv.gz from WordNet 3.0, as Debian's wordnet-base installs it.

python resources/english/build_wordnet.py [FOLDER]

A line has a word or a phrase of two, then: its parts of speech, the likeliest first, "c" if it can name a
communication, "p" if it mostly names a person and "h" if it can name a harm; its synonyms as a noun; the words formed
from it; words of a near meaning; and, for an adjective, the nouns that it is a degree of. An irregular form has only
"=" and its base. Rare senses are left out, since they match what nobody meant.
"""

import gzip
import re
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
FILES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
SURE_SENSES, NEAR_SENSES = 2, 4
HARMS = {
    "wrongdoing",
    "misfortune",
    "failure",
    "imperfection",
    "danger",
    "ill health",
    "disorder",
    "pollution",
    "waste",
}
WORD = re.compile(r"[a-z]+( [a-z]+)?")


@dataclass
class Synset:
    words: list[str]
    pointers: list[tuple[str, tuple[str, str], int, int]]  # the kind, the target, and the word numbers at each end
    is_satellite: bool
    is_message: bool
    is_person: bool

    def targets(self, kinds: str, word: str | None = None) -> list[tuple[tuple[str, str], int]]:
        own = (0, self.words.index(word) + 1) if word else range(99)
        return [(target, at) for kind, target, source, at in self.pointers if kind in kinds.split() and source in own]


def lines_of(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="latin-1").splitlines() if not line.startswith("  ")]


def plain(lemma: str) -> str:
    return re.sub(r"\(.*\)|\.", "", lemma).lower().replace("_", " ").replace("-", " ")


def synset_of(line: str) -> Synset:
    parts = line.partition(" | ")[0].split()
    end = 4 + 2 * int(parts[3], 16)
    pointers = [
        (
            parts[at],
            (parts[at + 2].replace("s", "a"), parts[at + 1]),
            int(parts[at + 3][:2], 16),
            int(parts[at + 3][2:], 16),
        )
        for at in range(end + 1, end + 1 + 4 * int(parts[end]), 4)
    ]
    return Synset(
        [plain(word) for word in parts[4:end:2]], pointers, parts[2] == "s", parts[1] == "10", parts[1] == "18"
    )


class WordNet:
    def __init__(self, folder: Path) -> None:
        self.synsets, self.senses, self.uses = {}, defaultdict(dict), Counter()
        for pos, name in FILES.items():
            self.synsets |= {(pos, line[:8]): synset_of(line) for line in lines_of(folder / f"data.{name}")}
            for parts in map(str.split, lines_of(folder / f"index.{name}")):
                self.senses[plain(parts[0])].setdefault(pos, [(pos, offset) for offset in parts[-int(parts[2]) :]])
        for key, _, count in map(str.split, lines_of(folder / "cntlist.rev")):
            self.uses[plain(key.partition("%")[0]), "nvara"[int(key.partition("%")[2][0]) - 1]] += int(count)

    def first(self, word: str, count: int, parts: str = "nva") -> list[tuple[str, str]]:
        return [sense for pos in parts for sense in self.senses[word].get(pos, [])[:count]]

    def words_at(self, targets: list[tuple[tuple[str, str], int]], senses: int = NEAR_SENSES) -> list[str]:
        """Only those for which the target is a common sense."""
        found = [(word, key) for key, at in targets for word in self.synsets[key].words[max(at - 1, 0) : at or None]]
        return [word for word, key in found if key in self.first(word, senses)]

    def pointed(self, word: str, kinds: str, count: int, parts: str = "nva") -> list[tuple[tuple[str, str], int]]:
        found = (self.synsets[key] for key in self.first(word, count, parts))
        return [target for synset in found if word in synset.words for target in synset.targets(kinds, word)]

    def degree(self, word: str) -> list[str]:
        """From its own commonest senses, or from the adjectives that those are like or opposed to."""
        keys = self.first(word, SURE_SENSES, "a")
        if not keys:
            return []
        heads = [key for own in keys if self.synsets[own].is_satellite for key, _ in self.synsets[own].targets("&")]
        nouns = self.words_at(self.pointed(word, "= + \\", SURE_SENSES, "a"), 9)
        nouns += self.words_at([target for key in heads for target in self.synsets[key].targets("=")], 9)
        return [noun for noun in nouns if "n" in self.senses[noun]]

    def is_a_harm(self, key: tuple[str, str]) -> bool:
        synset = self.synsets[key]
        return synset.words[0] in HARMS or any(self.is_a_harm(above) for above, _ in synset.targets("@"))

    def entry(self, word: str) -> list[str]:
        parts = sorted(self.senses[word], key=lambda pos: -self.uses[word, pos])
        same = self.words_at([(key, 0) for key in self.first(word, SURE_SENSES, "n")], SURE_SENSES)
        forms = self.words_at(self.pointed(word, "+ \\", NEAR_SENSES), 9)
        near = self.words_at([(key, 0) for key in self.first(word, NEAR_SENSES)])
        near += self.words_at(self.pointed(word, "@", SURE_SENSES, "n"), SURE_SENSES)
        lists = [same, forms, [other for other in near if other not in same]]
        lists = [[other for other in each if other != word and WORD.fullmatch(other)] for each in lists]
        parts += ["c"] * any(self.synsets[key].is_message for key in self.first(word, NEAR_SENSES, "n"))
        parts += ["p"] * any(self.synsets[key].is_person for key in self.first(word, 1, "n"))
        parts += ["h"] * any(map(self.is_a_harm, self.first(word, SURE_SENSES, "n")))
        return [word, "".join(parts), *(",".join(dict.fromkeys(each)) for each in (*lists, self.degree(word)))]


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/wordnet")
    wordnet = WordNet(folder)
    entries = [wordnet.entry(word) for word in sorted(wordnet.senses) if WORD.fullmatch(word)]
    # A phrase is only of use for the single words that it stands for.
    lines = [
        "\t".join(entry).rstrip() for entry in entries if " " not in entry[0] or re.search(r"(^|,)\w+(,|$)", entry[2])
    ]
    for name in FILES.values():
        pairs = (line.split()[:2] for line in lines_of(folder / f"{name}.exc"))
        lines += [f"={form}\t{base}" for form, base in pairs if form.isalpha() and base.isalpha() and form != base]
    (HERE / "wordnet.tsv.gz").write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))
    notice = [
        line[2:].partition(" ")[2].strip()
        for line in (folder / "data.adv").read_text().splitlines()
        if line[:2] == "  "
    ]
    (HERE / "WORDNET_LICENSE.txt").write_text("\n".join(notice) + "\n")


if __name__ == "__main__":
    main()
