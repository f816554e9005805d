#!/usr/bin/python3 -B
"""Runs the tests, and ends with the line `N passed, N failed`. $SIXTY names the program under test."""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import time
import unittest
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import partial
from pathlib import Path

from harness.slt import Setting, run_files
from harness.tally import Tally
from harness.warehouse import ROOT, SIXTY

TESTS = ROOT / "tests"
SETTINGS = [Setting(2), Setting(3, "mixed", threads=2), Setting(1, "hash"), Setting(7, "mixed", seed=2)]
SHOWN_FAILURES = 10


def run_cmocka(source: Path) -> Tally:
    program = SIXTY.parent / "tests/unit" / source.stem
    done = subprocess.run(
        [program], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=600, check=False
    )
    output = done.stdout.decode(errors="replace")
    passed = len(re.findall(r"^\[ +OK \]", output, re.M))
    problems = re.sub(r"^\[ +(RUN|OK) +\].*\n", "", output, flags=re.M)
    return Tally(passed, [f"{program} exited {done.returncode}:\n{problems}"] if done.returncode or not passed else [])


def run_unittest(path: Path) -> Tally:
    module = ".".join(path.resolve().relative_to(TESTS).with_suffix("").parts)
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromName(module).run(result)
    problems = result.failures + result.errors
    ran_badly = {getattr(test, "test_case", test).id() for test, _ in problems if isinstance(test, unittest.TestCase)}
    passed = result.testsRun - len(ran_badly) - len(result.skipped)
    return Tally(passed, [f"{test}\n{trace}" for test, trace in problems])


def find(paths: list[Path], pattern: str) -> list[Path]:
    files = (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]))
    return sorted(Path(os.path.relpath(file)) for file in files if file.match(pattern))


def plan_suites(paths: list[Path], settings: list[Setting]) -> dict[str, Callable[[], Tally]]:
    """The longest come first, so that the cores finish together."""
    suites: dict[str, Callable[[], Tally]] = {}
    if scripts := find(paths, "*.slt"):
        suites |= {f"SQL tests {setting}": partial(run_files, scripts, setting) for setting in settings}
    suites |= {str(path): partial(run_unittest, path) for path in find(paths, "test_*.py")}
    return suites | {str(path): partial(run_cmocka, path) for path in find(paths, "test_*.c")}


def guarded(suite: Callable[[], Tally]) -> tuple[Tally, float]:
    started = time.monotonic()
    try:
        tally = suite()
    except (OSError, ImportError, subprocess.SubprocessError) as error:
        tally = Tally(failures=[str(error)])
    return tally, time.monotonic() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[TESTS], help="test files or folders (default: all)")
    parser.add_argument("--nodes", type=int, help="run the SQL tests once, on this many nodes")
    parser.add_argument("--layout", choices=["hash", "round_robin", "replicate", "mixed"], help="with --nodes")
    parser.add_argument("--seed", type=int, default=1, help="for --layout mixed")
    options = parser.parse_args()
    if options.layout and not options.nodes:
        parser.error("--layout needs --nodes")
    settings = [Setting(options.nodes, options.layout, 2, options.seed)] if options.nodes else SETTINGS
    suites = plan_suites(options.paths, settings)
    if not suites:
        parser.error("no tests found")
    total = Tally()
    # DB-Library has one message handler per process, so a Client would swallow a later suite's pymssql errors.
    with ProcessPoolExecutor(max_tasks_per_child=1) as pool:
        names = {pool.submit(guarded, suite): name for name, suite in suites.items()}
        for future in as_completed(names):
            tally, seconds = future.result()
            for failure in tally.failures[:SHOWN_FAILURES]:
                print("FAIL", failure)
            outcome = f"{len(tally.failures)} FAILED" if tally.failures else "ok"
            print(f"{names[future]}: {outcome} ({tally.passed} in {seconds:.1f} s)", flush=True)
            total.add(tally)
    print(total)
    return 1 if total.failures else 0


if __name__ == "__main__":
    sys.exit(main())
