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
from mapchat.language.scoring import Network, liberty, weights
from mapchat.language.sentences import readings
from mapchat.language.stored import written
from mapchat.language.travelling import with_trips
from mapchat.project.opening import open_sources, posed

COSTS = weights()
MOST_READINGS = 10
FEWEST_FILES = 4  # that any feature but a rule must occur in, so that none knows one data set
UNITS = 16  # hidden ones
PULL = 2.5  # of a feature's own weight: towards the cost of a liberty, and towards zero for any other feature
DECAY = 4.0  # of the hidden units' weights, towards zero
DROPOUT = 0.3
STEPS, RATES = 200, (0.05, 0.008, 0.03)  # of Adam: for the features' own weights, the units' inputs and their outputs
WITHOUT_THE_RIGHT = 0.2  # the weight of a turn with its right readings taken away
PLAINEST = 0.5  # how fast the credit for a right reading falls with its cost above the cheapest right one
NEW_TOPIC = 0.3  # the weight of an opening question that is asked after another conversation
HEAVY = 4
KEPT = 0.5  # of a starting weight, at least
DEARER = 1.3  # the least weight of costing more than the cheapest reading
SMALLEST = 0.015  # of the largest weight of a feature that is kept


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
    """Each turn's judged readings, and its weight. A conversation goes on from the right reading, and ends at none.

    An opening question is also asked after the conversation before it, as a new topic with no signal.
    """
    suite = json.loads(path.read_text(encoding="utf-8"))
    base = open_sources([data / s if (data / s).exists() else path.parent / s for s in suite["sources"]]).snapshot
    examples, turns = [], []
    for talk in suite["conversations"]:
        before, turns = turns, []
        for turn in talk:
            if turn["kind"] == "command":
                break
            view = View.checked(turn["bbox"]) if "bbox" in turn else None
            snapshot = posed(base, view, turn.get("select", {}), turn.get("hide", ()))
            found, reply = judged_readings(turn, snapshot, turns)
            examples.append((found, 1))
            if before and reply and not turns:
                examples.append((judged_readings(turn, snapshot, before)[0], NEW_TOPIC))
            reply = reply or answer_builtin(turn["question"], snapshot, turns, "")
            if judge(reply.full_answer(snapshot).model_dump(mode="json"), turn) != "right":
                break
            turns.append(reply.as_turn(turn["question"], snapshot).model_copy(update={"number": len(turns) + 1}))
    return [each for each in examples if each[0]]


def bounds_of(name):
    """A liberty keeps some of its cost however often it was harmless, so that the order of rare readings holds."""
    start = liberty(name)
    if name in DOUBTS:
        return start, start
    return DEARER if name == "whole.dearer" else KEPT * start if start > 0 else -np.inf, np.inf


def without_the_right(turn):
    """The turn as it would be if the grammar lacked its right readings, as it often does for new wording."""
    wrong = [amounts for amounts, is_right in turn if not is_right]
    least = min((each["whole.dearer"] for each in wrong), default=0)
    others = [({**each, "whole.dearer": each["whole.dearer"] - least}, False) for each in wrong]
    return others if len(others) < len(turn) else None


def fit(files):
    """From the examples of each file, with how many times it counts, the network."""
    seen = Counter(name for own, _ in files for name in {name for turn, _ in own for each, _ in turn for name in each})
    names = sorted({*COSTS, *(name for name in seen if seen[name] >= FEWEST_FILES or "<-" in name)} - {"note"})
    names = [name for name in names if not name.startswith("limit.")]
    turns = [(turn, weight * times) for own, times in files for turn, weight in own]
    turns += [(other, WITHOUT_THE_RIGHT * times) for turn, times in turns if (other := without_the_right(turn))]
    turn_of, amounts, right = zip(*((at, *each) for at, (turn, _) in enumerate(turns) for each in turn), strict=True)
    turn_of, right, counts = np.array(turn_of), np.array(right), np.array([times for _, times in turns])
    is_possible = np.bincount(turn_of, right) > 0
    # Of several right readings the cheapest is wanted, since follow-ups will change its plan.
    dearer = np.array([each["whole.dearer"] for each in amounts])
    least = np.full(len(turns), dearer.max())
    np.minimum.at(least, turn_of[right], dearer[right])
    right = right * np.exp(-PLAINEST * np.maximum(dearer - least[turn_of], 0))

    def slopes(strains):
        """Of the loss, which is minus the log of the chance of a right reading, or of none where none is right."""
        odds = np.exp(np.clip(COSTS["limit.strain"] - strains, -30, 30))
        good, total = np.where(is_possible, np.bincount(turn_of, odds * right), 1), 1 + np.bincount(turn_of, odds)
        return np.float32(odds * (right * (counts / good)[turn_of] - (counts / total)[turn_of]))

    own, inputs, units = descend(matrix_of(amounts, names), names, slopes)
    inputs[[name not in seen for name in names]] = 0
    weights = np.column_stack([own, inputs])
    kept = [at for at, name in enumerate(names) if name in COSTS or abs(weights[at]).max() >= SMALLEST]
    return Network({names[at]: row for row, at in enumerate(kept)}, weights[kept].round(2), units.round(2))


def matrix_of(readings, names):
    columns = {name: at for at, name in enumerate(names)}
    cells = [(row, columns[name], own[name]) for row, own in enumerate(readings) for name in own if name in columns]
    rows, places, values = zip(*cells, strict=True)
    return csr_array((values, (rows, places)), shape=(len(readings), len(names)), dtype=np.float32)


def descend(matrix, names, slopes):
    """Adam over all the readings at once, from a fixed seed."""
    random, start, turned = np.random.default_rng(0), np.float32([*map(liberty, names)]), matrix.T.tocsr()
    own, (low, high) = start.copy(), np.float32([*map(bounds_of, names)]).T
    inputs, units = np.float32(random.normal(0, 0.05, (len(names), UNITS))), np.float32(random.normal(0, 0.3, UNITS))
    means, squares = ([0 * each for each in (own, inputs, units)] for _ in range(2))
    for step in range(1, STEPS + 1):
        sums = matrix @ inputs
        active = np.float32((sums > 0) * (random.random(sums.shape) > DROPOUT) / (1 - DROPOUT))
        slope = slopes(matrix @ own + (sums * active) @ units)
        gradients = (
            turned @ slope + 2 * PULL * (own - start),
            turned @ (slope[:, None] * units * active) + 2 * DECAY * inputs,
            (sums * active).T @ slope + 2 * DECAY * units,
        )
        for at, (values, gradient) in enumerate(zip((own, inputs, units), gradients, strict=True)):
            means[at] += 0.1 * (gradient - means[at])
            squares[at] += 0.01 * (gradient**2 - squares[at])
            rate = RATES[at] * min(1, 2.05 - 2 * step / STEPS) / (1 - 0.9**step)
            values -= rate * means[at] / (np.sqrt(squares[at] / (1 - 0.99**step)) + 1e-6)
        np.clip(own, low, high, out=own)
    return own, inputs, units


def tally(files, network):
    """Rivals count against the winner here even where their result is the same."""
    found = Counter()
    for turn in (turn for own in files for turn, _ in own):
        own = [network.strain(each.items()) for each, _ in turn]
        odds = np.exp(COSTS["limit.strain"] - np.array(own))
        is_sure = odds.max() >= COSTS["limit.sure"] * (1 + odds.sum())
        found["declined" if not is_sure else "right" if turn[odds.argmax()][1] else "wrong"] += 1
    return found


def write(network):
    def hundredths(values):
        return json.dumps([round(100 * float(each)) for each in values], separators=(",", ":"))

    rows = ",\n".join(f"{json.dumps(name)}:{hundredths(network.weights[row])}" for name, row in network.rows.items())
    text = f'{{"units":{hundredths(network.units)},"features":{{\n{rows}\n}}}}\n'
    (RESOURCES / "english" / "strain.json").write_text(text, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[3] / "shared" / "data")
    parser.add_argument("--heavy", nargs="+", type=Path, default=[])
    parser.add_argument("--folds", type=int, default=0)
    args = parser.parse_args()
    times = dict.fromkeys(args.files, 1) | dict.fromkeys(args.heavy, HEAVY)
    with ProcessPoolExecutor() as pool:
        examples = dict(zip(times, pool.map(partial(examples_of, data=args.data), times), strict=True))
    found = Counter()
    for fold in range(args.folds):
        held = [*times][fold :: args.folds]
        found += tally(map(examples.get, held), fit([(examples[it], times[it]) for it in times if it not in held]))
    if not args.folds:
        write(network := fit([(examples[path], times[path]) for path in times]))
        found = tally(examples.values(), network)
    print(dict(found))


if __name__ == "__main__":
    main()
