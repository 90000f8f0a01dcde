"""Times the reading of the questions in tests/questions, and of the longest question allowed.

python tests/bench/reading.py

Reading ends with the ranked plans. Deciding also runs close rivals, or looks for a question to offer. Each is timed on
questions that the process has not met, so one run times one of them: add --deciding for the second.
"""

import gc
import json
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from mapchat.errors import QueryError
from mapchat.language.chart import TooAmbiguousError
from mapchat.language.deciding import MAX_WORDS, understand
from mapchat.language.declines import Decline
from mapchat.language.glossary import lattice_of
from mapchat.language.scene import Scene
from mapchat.language.sentences import readings
from mapchat.language.travelling import with_trips
from mapchat.project.opening import open_sources

_EVERY = 4  # of the question files, one in so many
_PHRASE = "and within 2 km of a {0} or with more than 3 {0} in the largest {0}"


def read(question, snapshot):
    scene = Scene(question, snapshot, ())
    lattice = lattice_of(scene, question, {})
    return with_trips(scene, lattice, readings(scene, lattice))


def timed(question, snapshot, work=understand):
    start = time.perf_counter()
    with suppress(Decline, QueryError, TooAmbiguousError):
        work(question, snapshot)
    return 1000 * (time.perf_counter() - start)


def main():
    times, longest, work = [], [], understand if "--deciding" in sys.argv else read
    for path in sorted((Path(__file__).parents[1] / "questions").glob("*/*/*.json"))[::_EVERY]:
        suite = json.loads(path.read_text(encoding="utf-8"))
        snapshot = open_sources([path.parent / source for source in suite["sources"]]).snapshot
        first, second = (layer.name.replace("_", " ") for layer in (snapshot.layers * 2)[:2])
        timed(f"how many zorbly {first}", snapshot)  # loads the word lists and indexes the values
        gc.freeze()  # as the window does, whose collector never looks through the word lists during a question
        times += [timed(talk[0]["question"], snapshot, work) for talk in suite["conversations"]]
        words = f"{first} {' '.join([_PHRASE.format(second)] * MAX_WORDS)}".split()
        longest.append(timed(" ".join(words[:MAX_WORDS]), snapshot))
    median, high = np.percentile(times, [50, 95])
    print(f"{len(times)} questions: median {median:.0f} ms, 95th percentile {high:.0f} ms")
    print(f"{len(longest)} questions of {MAX_WORDS} words: at most {max(longest):.0f} ms")


if __name__ == "__main__":
    main()
