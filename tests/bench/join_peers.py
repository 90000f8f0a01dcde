"""The peers' side of joins.py: `join_peers.py BASELINE LAYERS`, in a Python that has GeoPandas and SedonaDB.

Runs the shared baseline script, and adds to each of its timings the least processor time of the runs.
"""

import sys
import time
from importlib import import_module
from pathlib import Path


def with_processor_time(timed):
    def timed_too(job):
        spent = []

        def watched():
            start = time.process_time()
            result = job()
            spent.append(time.process_time() - start)
            return result

        return timed(watched) | {"cpu_ms": 1000 * min(spent)}

    return timed_too


def main():
    script = Path(sys.argv.pop(1))  # the script reads the layers' folder from the first argument
    sys.path.insert(0, str(script.parent))
    baseline = import_module(script.stem)
    baseline.timed = with_processor_time(baseline.timed)
    baseline.main()


if __name__ == "__main__":
    main()
