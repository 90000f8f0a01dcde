"""Fit the parser's strain weights to question files, and write resources/english/strain.json.

    python fit.py FILE.json... [--heavy FILE.json...] [--data DIR] [--folds N]

Every reading of every turn is run and judged. The weights are fitted so that the right readings have the best odds,
and so that no reading has good odds where none is right. A heavy file counts four times. With --folds nothing
is written: each part of the files is scored by weights that were fitted to the others.
"""

import argparse
import json
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from score import judge

from mapchat.assistant.builtin import answer_builtin
from mapchat.assistant.computing import compute
from mapchat.assistant.reply import computed_reply
from mapchat.bundled import RESOURCES
from mapchat.errors import QueryError
from mapchat.geo.view import View
from mapchat.language.candidates import DOUBTS
from mapchat.language.chart import TooAmbiguousError
from mapchat.language.deciding import Understood
from mapchat.language.declines import Decline
from mapchat.language.glossary import lattice_of
from mapchat.language.scene import Scene
from mapchat.language.scoring import liberty, weights
from mapchat.language.sentences import readings
from mapchat.language.stored import written
from mapchat.language.travelling import with_trips
from mapchat.project.opening import open_sources, posed

COSTS = weights()
MOST_READINGS = 10
FEWEST_FILES = 4  # that any feature but a rule must occur in, so that none knows one data set
PULL = 0.5  # towards the cost of a liberty, and towards zero for any other feature
WITHOUT_THE_RIGHT = 0.2  # the weight of a turn with its right readings taken away
KEPT = 0.5  # of a starting weight, at least
DEARER = 1.3  # the least weight of costing more than the cheapest reading
SMALLEST = 0.02  # of a weight that is kept


def judged_readings(turn, snapshot, turns):
    """Each as its amounts of the features and whether it is right, and the reply of the first that is."""
    scene, found, reply = Scene(turn["question"], snapshot, turns), [], None
    with suppress(TooAmbiguousError, Decline):
        lattice = lattice_of(scene, scene.question, {})
        for reading in with_trips(scene, lattice, readings(scene, lattice))[:MOST_READINGS]:
            with suppress(QueryError):
                if reading.plan and not reading.doubts:
                    result = compute(written(reading.plan), snapshot, turns)
                    own = computed_reply(result, snapshot, turns, Understood(reading.intent))
                    is_right = judge(own.full_answer(snapshot).model_dump(mode="json"), turn) == "right"
                    found.append((amounts_of(reading), is_right))
                    reply = reply or (own if is_right else None)
    return found, reply


def amounts_of(reading):
    amounts = Counter()
    for feature in reading.features:
        amounts[feature.name] += feature.amount
    return amounts


def examples_of(path, data):
    """A conversation goes on from the right reading, and ends where there is none."""
    suite = json.loads(path.read_text(encoding="utf-8"))
    base = open_sources([data / s if (data / s).exists() else path.parent / s for s in suite["sources"]]).snapshot
    examples = []
    for talk in suite["conversations"]:
        turns = []
        for turn in talk:
            if turn["kind"] == "command":
                break
            view = View.checked(turn["bbox"]) if "bbox" in turn else None
            snapshot = posed(base, view, turn.get("select", {}), turn.get("hide", ()))
            found, reply = judged_readings(turn, snapshot, turns)
            examples += [found] * bool(found)
            reply = reply or answer_builtin(turn["question"], snapshot, turns, "")
            if judge(reply.full_answer(snapshot).model_dump(mode="json"), turn) != "right":
                break
            turns.append(reply.as_turn(turn["question"], snapshot).model_copy(update={"number": len(turns) + 1}))
    return examples


def bounds_of(name):
    """A liberty keeps some of its cost however often it was harmless, so that the order of rare readings holds."""
    start = liberty(name)
    if name in DOUBTS:
        return start, start
    return (DEARER, None) if name == "whole.dearer" else (KEPT * start if start > 0 else None, None)


def without_the_right(turn):
    """The turn as it would be if the grammar lacked its right readings, as it often does for new wording."""
    wrong = [amounts for amounts, is_right in turn if not is_right]
    least = min((each["whole.dearer"] for each in wrong), default=0)
    others = [({**each, "whole.dearer": each["whole.dearer"] - least}, False) for each in wrong]
    return others if len(others) < len(turn) else None


def fit(files):
    """From the examples of each file, the weight of each feature."""
    distinct = {id(own): own for own in files}.values()
    seen = Counter(name for own in distinct for name in {name for turn in own for each, _ in turn for name in each})
    names = sorted({*COSTS, *(name for name in seen if seen[name] >= FEWEST_FILES or "<-" in name)} - {"note"})
    names = [name for name in names if not name.startswith("limit.")]
    columns, turns = {name: at for at, name in enumerate(names)}, [turn for own in files for turn in own]
    lacking = [*filter(None, map(without_the_right, turns))]
    counts, turns = np.array([1] * len(turns) + [WITHOUT_THE_RIGHT] * len(lacking)), turns + lacking
    turn_of, amounts, right = zip(*((at, *each) for at, turn in enumerate(turns) for each in turn), strict=True)
    cells = [(row, columns[name], own[name]) for row, own in enumerate(amounts) for name in own if name in columns]
    rows, places, values = zip(*cells, strict=True)
    matrix = csr_array((values, (rows, places)), shape=(len(amounts), len(names)), dtype=float)
    turn_of, right, start = np.array(turn_of), np.array(right), np.array([*map(liberty, names)], float)
    is_possible = np.bincount(turn_of, right) > 0

    def loss(strains):
        odds = np.exp(np.clip(COSTS["limit.strain"] - matrix @ strains, -30, 30))
        good = np.where(is_possible, np.bincount(turn_of, odds * right), 1)
        total = 1 + np.bincount(turn_of, odds)
        value, slopes = counts @ np.log(total / good), (counts / total)[turn_of] - right * (counts / good)[turn_of]
        return value + PULL * ((strains - start) ** 2).sum(), 2 * PULL * (strains - start) - matrix.T @ (odds * slopes)

    bounds = [*map(bounds_of, names)]
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x.round(2).tolist()
    return {name: each for name, each in zip(names, found, strict=True) if name in COSTS or abs(each) >= SMALLEST}


def tally(files, strains):
    """Rivals count against the winner here even where their result is the same."""
    found = Counter()
    for turn in (turn for own in files for turn in own):
        own = [sum(strains.get(name, 0) * amount for name, amount in each.items()) for each, _ in turn]
        odds = np.exp(COSTS["limit.strain"] - np.array(own))
        is_sure = odds.max() >= COSTS["limit.sure"] * (1 + odds.sum())
        found["declined" if not is_sure else "right" if turn[odds.argmax()][1] else "wrong"] += 1
    return found


def write(strains):
    (RESOURCES / "english" / "strain.json").write_text(json.dumps(strains, indent=0) + "\n", encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[3] / "shared" / "data")
    parser.add_argument("--heavy", nargs="+", type=Path, default=[])
    parser.add_argument("--folds", type=int, default=0)
    args = parser.parse_args()
    args.files = [path for path in args.files if path not in args.heavy] + args.heavy * 4
    with ProcessPoolExecutor() as pool:
        paths = [*dict.fromkeys(args.files)]
        examples = dict(zip(paths, pool.map(partial(examples_of, data=args.data), paths), strict=True))
    files = [examples[path] for path in args.files]
    found = Counter()
    for fold in range(args.folds):
        held = paths[fold :: args.folds]
        found += tally(map(examples.get, held), fit([examples[path] for path in args.files if path not in held]))
    if not args.folds:
        write(strains := fit(files))
        found = tally(examples.values(), strains)
    print(dict(found))


if __name__ == "__main__":
    main()
