"""Fit the parser's weights to question files, and write resources/english/fitted.json.

    python fit.py FILE.json... [--data DIR] [--folds N]

Every reading of every turn is run and judged. A cost weight is fitted so that the right readings are the cheapest. A
strain weight is fitted so that the winner is under the limit when it is right, and over it when it is wrong or the
right readings are taken away. Both are drawn towards weights.toml. With --folds nothing is written: each part of the
files is scored by weights that were fitted to the others.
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
from scipy.special import expit
from score import judge

from mapchat.assistant.builtin import answer_builtin
from mapchat.assistant.computing import compute
from mapchat.assistant.reply import computed_reply
from mapchat.bundled import RESOURCES
from mapchat.errors import QueryError
from mapchat.geo.view import View
from mapchat.language.chart import TooAmbiguousError
from mapchat.language.deciding import Understood
from mapchat.language.glossary import lattice_of
from mapchat.language.scene import Scene
from mapchat.language.scoring import priors
from mapchat.language.sentences import readings
from mapchat.language.stored import written
from mapchat.project.opening import open_sources, posed

PRIORS = priors()
NAMES = [name for name in PRIORS if not name.startswith(("limit.", "note"))]
GLUE = ("article", "filler", "comma", "stop", "is", "do", "wh", "there", "and", "relative", "soft", "purpose")
ORDINARY = ("link.span", "part.any", "part.mark", "part.condition", "fresh.background", "fresh.sentence")
MOST_READINGS = 8
TEMPERATURE = 0.6
COST_PULL, STRAIN_PULL = 8.0, 1.5
RIVAL_WEIGHT, WRONG_WEIGHT = 0.03, 3.0  # of a wrong reading that lost, and of one that won


def judged_readings(turn, snapshot, turns):
    """Each as its amounts of the features and whether it is right, and the reply of the first that is."""
    scene, found, reply = Scene(turn["question"], snapshot, turns), [], None
    with suppress(TooAmbiguousError):
        for reading in readings(scene, lattice_of(scene, scene.question, {}))[:MOST_READINGS]:
            if reading.plan is None or reading.doubts:
                break
            with suppress(QueryError):
                own = computed_reply(
                    compute(written(reading.plan), snapshot, turns), snapshot, turns, Understood(reading.intent)
                )
                is_right = judge(own.full_answer(snapshot).model_dump(mode="json"), turn) == "right"
                amounts = Counter()
                for feature in reading.features:
                    amounts[feature.name] += feature.amount
                found.append(([amounts[name] for name in NAMES], is_right))
                reply = reply or (own if is_right else None)
    return found, reply


def examples_of(path, data):
    """A conversation goes on from the right reading, and ends where there is none."""
    suite = json.loads(path.read_text(encoding="utf-8"))
    base = open_sources([data / s if (data / s).exists() else path.parent / s for s in suite["sources"]]).snapshot
    examples = []
    for talk in suite["conversations"]:
        turns = []
        for turn in talk:
            if turn["kind"] in ("streets", "command"):
                break
            view = View.checked(turn["bbox"]) if "bbox" in turn else None
            snapshot = posed(base, view, turn.get("select", {}), turn.get("hide", ()))
            found, reply = judged_readings(turn, snapshot, turns)
            if found:
                examples.append((np.array([each[0] for each in found], float), np.array([each[1] for each in found])))
            reply = reply or answer_builtin(turn["question"], snapshot, turns, "")
            if judge(reply.full_answer(snapshot).model_dump(mode="json"), turn) != "right" and not turn["expect"].get(
                "declined"
            ):
                break
            turns.append(reply.as_turn(turn["question"], snapshot).model_copy(update={"number": len(turns) + 1}))
    return examples


def fitted(loss, prior, pull, bounds):
    scale = np.maximum(np.abs(prior), 0.7)

    def total(weights):
        value, gradient = loss(weights)
        return value + pull * (((weights - prior) / scale) ** 2).sum(), gradient + 2 * pull * (
            weights - prior
        ) / scale**2

    return minimize(total, prior, jac=True, method="L-BFGS-B", bounds=bounds).x


def fit(examples):
    prior = np.array([PRIORS[name] for name in NAMES])
    rivalled = [(rows, right) for rows, right in examples if right.any() and not right.all()]

    def ranking_loss(weights):
        value, gradient = 0.0, np.zeros(len(NAMES))
        for rows, right in rivalled:
            odds = np.exp(-(rows @ weights - (rows @ weights).min()) / TEMPERATURE)
            value -= np.log(odds[right].sum() / odds.sum())
            gradient += (odds * right / odds[right].sum() - odds / odds.sum()) @ rows / TEMPERATURE
        return value, gradient

    cost = fitted(ranking_loss, prior, COST_PULL, [sorted((0.6 * each, 1.4 * each)) for each in prior])
    cases = []
    for rows, right in examples:
        order = np.argsort(rows @ cost)
        cases.append((rows[order[0]], right[order[0]], 1 if right[order[0]] else WRONG_WEIGHT))
        cases += [(rows[at], False, RIVAL_WEIGHT) for at in order if right[order[0]] and not right[at]][:1]
    rows, right, counts = map(np.array, zip(*cases, strict=True))

    def strain_loss(weights):
        chance = expit(PRIORS["limit.strain"] - rows @ weights)
        value = -(counts * np.log(np.where(right, chance, 1 - chance) + 1e-12)).sum()
        return value, (counts * (right - chance)) @ rows

    is_ordinary = [name in ORDINARY or (name.startswith("skip.") and name.split(".")[1] in GLUE) for name in NAMES]
    prior = np.where(is_ordinary, 0, prior) + 2 * (np.array(NAMES) == "whole.skipped")
    # Ordinary words and parts may not add up to strain, or a long question would be declined for its length.
    bounds = [
        (-0.3, 0.1) if free else (min(each, 0.2 * each), None) for each, free in zip(prior, is_ordinary, strict=True)
    ]
    return cost, fitted(strain_loss, prior, STRAIN_PULL, bounds)


def tally(examples, cost, strain):
    found = Counter()
    for rows, right in examples:
        best = np.argmin(rows @ cost)
        found["declined" if rows[best] @ strain > PRIORS["limit.strain"] else "right" if right[best] else "wrong"] += 1
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[3] / "shared" / "data")
    parser.add_argument("--folds", type=int, default=0)
    args = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        files = list(pool.map(partial(examples_of, data=args.data), args.files))
    found = Counter()
    for fold in range(args.folds):
        others = [each for at, own in enumerate(files) if at % args.folds != fold for each in own]
        found += tally([each for own in files[fold :: args.folds] for each in own], *fit(others))
    if not args.folds:
        weights = fit(everything := [each for own in files for each in own])
        found = tally(everything, *weights)
        tables = {
            of: dict(zip(NAMES, own.round(2).tolist(), strict=True))
            for of, own in zip(("cost", "strain"), weights, strict=True)
        }
        (RESOURCES / "english" / "fitted.json").write_text(json.dumps(tables, indent=1) + "\n", encoding="utf-8")
    print(dict(found))


if __name__ == "__main__":
    main()
