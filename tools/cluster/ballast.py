"""`ballast.py RULE FILE`, beside each SLURM job: it makes one rule's jobs need more memory.

On every try it holds as much as the first try asked for, which it notes in the file. So that try
is killed, and a later one can finish only if it asks for more.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

rule, note, parent = sys.argv[1], Path(sys.argv[2]), os.getppid()
query = ["squeue", "--noheader", "--format=%k", "--job", os.environ["SLURM_JOB_ID"]]
if subprocess.check_output(query, text=True).startswith(f"rule_{rule}_"):
    if not note.exists():
        note.write_text(os.environ["SLURM_MEM_PER_NODE"])
    ballast = b"x" * (int(note.read_text()) * 2**20)
    while os.getppid() == parent:
        time.sleep(0.2)
