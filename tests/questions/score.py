"""Score `mapchat batch` on question files.

    python score.py FILE.json... [--command mapchat] [--data DIR] [--verbose] [--choices]

A file holds {"sources": [...], "conversations": [[turn, ...], ...]}. Sources are relative to
--data (default: the shared folder's data) or, failing that, to the file. A turn is a batch line plus "kind" and
"expect", whose keys must all hold:

    declined  true: the data cannot answer this, so any status but answered or error is right
    count, outsideView   equal
    features  the same set of [layer, row]          ordered   the same list, in order
    value     a number within 0.5%, or text equal but for case
    groups    {key: number}, keys equal but for case, numbers within 0.5%
    keys      the group keys alone                   mentions  strings that `text` contains
    table     as many rows as `table` has, each one's cells found in a row of it, in any column
    figures   numbers that are each in `value`, `count`, `groups` or `table`
    actions   action types that are each among the answer's

Whole expected numbers must match exactly, and a turn's "tolerance" replaces the 0.5%. Each turn is
right, declined (not answered though it could be) or wrong (answered incorrectly, or an error). Wrong
is far worse than declined. A declined turn is also "one choice away" if pressing one of its first
three choices gives the right answer.
"""

import argparse
import itertools
import json
import math
import os
import shlex
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

BATCH_KEYS = ("question", "bbox", "select", "hide")


def same(got: object, want: object, tolerance: float) -> bool:
    if want is None:
        return got is None
    if isinstance(want, str):
        return str(got).strip().casefold() == want.strip().casefold()
    if isinstance(got, bool) or not isinstance(got, int | float):
        return False
    return got == want if isinstance(want, int) else math.isclose(got, want, rel_tol=tolerance, abs_tol=1e-9)


def folded(key: object) -> str:
    return str(key).strip().casefold()


def paired(wanted: list, offered: list, fits: Callable[[Any, Any], bool]) -> bool:
    """Whether each wanted item can have an offered one of its own."""
    owners: dict[int, int] = {}

    def place(want: int, tried: set[int]) -> bool:
        candidates = [i for i, item in enumerate(offered) if i not in tried and fits(item, wanted[want])]
        tried.update(candidates)
        for i in sorted(candidates, key=owners.__contains__):
            if i not in owners or place(owners[i], tried):
                owners[i] = want
                return True
        return False

    return all(place(want, set()) for want in range(len(wanted)))


def mismatches(answer: dict, expect: dict, tolerance: float) -> list[str]:
    equal = partial(same, tolerance=tolerance)
    rows = (answer.get("table") or {}).get("rows") or []
    features = [[f.get("layer"), f.get("row")] for f in answer.get("features") or []]
    groups = {folded(g.get("key")): g.get("value") for g in answer.get("groups") or []}
    figures = [answer.get("value"), answer.get("count"), *groups.values(), *(c for row in rows[:20] for c in row)]
    checks = {
        "count": lambda want: answer.get("count") == want,
        "outsideView": lambda want: answer.get("outsideView") == want,
        "features": lambda want: sorted(features) == sorted(want),
        "ordered": lambda want: features == want,
        "value": lambda want: equal(answer.get("value"), want),
        "keys": lambda want: set(groups) == set(map(folded, want)),
        "groups": lambda want: (
            len(groups) == len(want) and all(equal(groups.get(folded(key)), value) for key, value in want.items())
        ),
        "mentions": lambda want: all(folded(s) in folded(answer.get("text")) for s in want),
        "table": lambda want: (
            len(rows) == len(want) and paired(want, rows, lambda row, cells: paired(cells, row, equal))
        ),
        "figures": lambda want: paired(want, figures, equal),
        "actions": lambda want: set(want) <= {action.get("type") for action in answer.get("actions") or []},
    }
    return [key for key, want in expect.items() if not checks[key](want)]


def judge(answer: dict, turn: dict) -> str:
    status, expect = answer.get("status"), turn["expect"]
    if status in ("missing_data", "needs_clarification", "not_understood"):
        return "right" if expect.get("declined") else "declined"
    if status != "answered" or expect.get("declined"):
        return "wrong"
    return "wrong" if mismatches(answer, expect, turn.get("tolerance", 0.005)) else "right"


@contextmanager
def batch(sources: list[Path], command: str) -> Iterator[Callable[[list[dict]], list[dict]]]:
    """Yields a function from a conversation to the application's answers. One process gives them all."""
    sessions = itertools.count()

    def answer(line: dict) -> dict:
        with suppress(OSError):  # a process that has died answers nothing
            os.write(process.stdin.fileno(), json.dumps(line).encode() + b"\n")
        if reply := process.stdout.readline():
            return json.loads(reply)
        errors.seek(0)
        return {"status": "error", "text": errors.read().decode(errors="replace")[-300:]}

    def hold(talk: list[dict]) -> list[dict]:
        session = {"session": f"c{next(sessions)}"}
        return [answer(session | {k: turn[k] for k in BATCH_KEYS if k in turn}) for turn in talk]

    with (
        tempfile.TemporaryDirectory() as store,
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            [*shlex.split(command), "batch", *map(str, sources)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env={"MAP_CHAT_PROVIDER": "builtin"} | os.environ | {"MAP_CHAT_DATA_DIR": store},
        ) as process,
    ):
        yield hold


def run(path: Path, command: str, data: Path, tries_choices: bool) -> tuple[list[tuple[dict, dict]], int]:
    """Each turn of the file with its answer, and how many declined turns are one choice away."""
    suite = json.loads(path.read_text(encoding="utf-8"))
    sources = [data / s if (data / s).exists() else path.parent / s for s in suite["sources"]]
    results, rescued = [], 0
    with batch(sources, command) as hold:
        for talk in suite["conversations"]:
            for position, (turn, answer) in enumerate(zip(talk, hold(talk), strict=True)):
                results.append((turn, answer))
                choices = (
                    (answer.get("choices") or [])[:3] if tries_choices and judge(answer, turn) == "declined" else []
                )
                retries = ([*talk[: position + 1], turn | {"question": choice["question"]}] for choice in choices)
                rescued += any(judge(hold(retry)[-1], turn) == "right" for retry in retries)
    return results, rescued


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--command", default="mapchat")
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[3] / "shared" / "data")
    parser.add_argument("--min-right", type=float, default=0, help="fail below this percentage")
    parser.add_argument("--max-wrong", type=float, default=100, help="fail above this percentage")
    parser.add_argument("--verbose", action="store_true", help="print each turn that is not right")
    parser.add_argument("--choices", action="store_true", help="count the turns that are one choice away")
    args = parser.parse_args()
    by_kind: dict[str, Counter] = defaultdict(Counter)
    one_away = 0
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        scored = list(
            pool.map(partial(run, command=args.command, data=args.data, tries_choices=args.choices), args.files)
        )
    for path, (results, rescued) in zip(args.files, scored, strict=True):
        one_away += rescued
        for turn, answer in results:
            verdict = judge(answer, turn)
            by_kind[turn["kind"]][verdict] += 1
            if args.verbose and verdict != "right":
                print(f"{verdict.upper()} {path.stem}: {turn['question']}")
                print(f"  want {str(turn['expect'])[:200]}\n  got  {str(answer.get('text'))[:200]}")
    for kind, tally in sorted(by_kind.items()):
        print(f"{kind:14} right {tally['right']:3}  declined {tally['declined']:3}  wrong {tally['wrong']:3}")
    total = sum(by_kind.values(), Counter())
    right, declined, wrong = (100 * total[v] / total.total() for v in ("right", "declined", "wrong"))
    if args.choices:
        print(f"{100 * one_away / total.total():.1f}% of all turns are declined but one choice away")
    print(f"{total.total()} turns: {right:.1f}% right, {declined:.1f}% declined, {wrong:.1f}% wrong")
    raise SystemExit(right < args.min_right or wrong > args.max_wrong)


if __name__ == "__main__":
    main()
