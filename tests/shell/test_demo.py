"""What `make demo` and `make bench` run, since they are the first things that a new user tries."""

import os
import subprocess
import sys
import unittest

from harness.warehouse import ROOT, SIXTY, Warehouse


@unittest.skipIf("sanitize" in SIXTY.parts, "millions of rows take too long under the sanitizers")
class Showpieces(unittest.TestCase):
    def test_the_demo_gives_one_answer_under_every_distribution(self) -> None:
        with Warehouse() as warehouse:
            environment = warehouse.environment | {"SIXTY_DIR": str(warehouse.dir)}
            output = subprocess.check_output([ROOT / "deploy/demo/demo.sh", SIXTY], env=environment, text=True)
        self.assertEqual(output.count("Europe   800000  40680398.02"), 4)
        self.assertRegex(output, r"Console: +http://127\.0\.0\.1:\d+")
        for section in output.split("\n== "):
            if section.startswith(("Customers replicated", "Both hashed")):
                self.assertNotRegex(section, "SHUFFLE_MOVE|BROADCAST_MOVE")

    def test_the_benchmark_runs(self) -> None:
        command = [sys.executable, "-B", "-m", "bench.run", "--scale", "0.01"]
        environment = os.environ | {"SIXTY": str(SIXTY)}
        output = subprocess.check_output(
            command, cwd=ROOT / "tests", env=environment, stderr=subprocess.STDOUT, text=True
        )
        self.assertIn("geometric mean", output)
