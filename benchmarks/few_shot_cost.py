"""Time and peak memory of the commands ``fit`` and ``segment``, start-up included.

python benchmarks/few_shot_cost.py SUPPORT SCAN --classes 2=stem,3=leaf,4=boll
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

import petiole

PETIOLE = [sys.executable, "-c", "import sys, petiole.cli; sys.exit(petiole.cli.main())"]


def measure(*arguments: str) -> None:
    start = time.perf_counter()
    child = subprocess.Popen([*PETIOLE, *arguments], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"petiole {arguments[0]} failed")
    peak = used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    wall, cpu = time.perf_counter() - start, used.ru_utime + used.ru_stime
    print(f"{arguments[0]}: {wall:.1f} s on the clock, {cpu:.1f} CPU seconds, {peak:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("support")
    parser.add_argument("scan")
    parser.add_argument("--classes", required=True)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure("fit", args.support, "-o", f"{folder}/model", "--classes", args.classes)
        measure("segment", args.scan, "-o", f"{folder}/out", "--model", f"{folder}/model")
        petiole.segment(args.scan, f"{folder}/model")
        start = time.process_time()
        petiole.segment(args.scan, f"{folder}/model")
        print(f"each further scan, in Python: {time.process_time() - start:.1f} CPU seconds")


if __name__ == "__main__":
    main()
