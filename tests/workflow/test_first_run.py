import json
import os
import subprocess
import sys

from reviewfit.workflow.engine.kernels import LISTED

TWICE = """
from reviewfit.workflow.engine import workers

workers.cores = lambda: 8
call = workers.WORKERS.call  # two quick kernels stand for them all
workers.WORKERS.call = lambda *words: [entry for entry in call(*words) or () if entry in QUICK]
for _ in range(2):
    workers.compile_missing_kernels(4)
    workers.WORKERS.stop()
    workers.WORKERS.stopped = False
"""


def test_only_a_first_run_compiles_and_says_so(tmp_path):
    script = f"QUICK = {json.loads(LISTED.read_text())[-2:]}{TWICE}"
    empty = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    ran = subprocess.run([sys.executable, "-c", script], env=empty, capture_output=True, text=True)
    assert ran.stderr == (
        "Compiling 2 numerical routines for this machine, on 2 cores. Later runs reuse them.\n"
    )
