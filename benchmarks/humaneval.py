"""Time the code scorer on HumanEval's canonical solutions, beside running each in a bare interpreter.

python benchmarks/humaneval.py HumanEval.jsonl.gz

The file is in the data folder of https://github.com/openai/human-eval.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from harness.records import Item
from harness.scorers import load_scorer
from harness.scorers.sandbox import sandbox

CODE = load_scorer("code")


def scored(problem):
    item = Item(input=problem["prompt"], test=problem["test"], entry_point=problem["entry_point"])
    CODE.check(item)
    return CODE.function(item, problem["canonical_solution"]).value == 1


def unconfined(problem):
    program = "{prompt}{canonical_solution}\n{test}\ncheck({entry_point})".format_map(problem)
    return subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


def timed(grade, problems):
    began = time.perf_counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = sum(pool.map(grade, problems))
    return passed, time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    with gzip.open(parser.parse_args().file) as lines:
        problems = [json.loads(line) for line in lines]
    print(f"{os.cpu_count()} cores, {sandbox().isolation}")
    passed, seconds = timed(scored, problems)
    print(f"code scorer       {passed}/{len(problems)} in {seconds:.1f} s")
    bare_passed, bare_seconds = timed(unconfined, problems)
    print(f"bare interpreter  {bare_passed}/{len(problems)} in {bare_seconds:.1f} s")
    print(f"ratio             {seconds / bare_seconds:.1f}")
    return passed != len(problems)


if __name__ == "__main__":
    sys.exit(main())
