"""The cores and memory that this process may use: the machine's, or fewer if it is limited.

A limit can come from a SLURM job, or from the control group of a container or a batch system.
"""

import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_USABLE_SHARE = 0.85  # the rest is for Snakemake and the system
_SLURM_UNIT = 2**20  # bytes


def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [allowed or 1, _slurm("CPUS_ON_NODE")]
    for group in _groups("cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            match _numbers(group, *files):
                case [quota, period]:
                    limits.append(math.ceil(quota / period))
    return min(filter(None, limits))


def usable_megabytes() -> int:
    """Return the memory that all jobs of a run may use together."""
    slurm = _slurm("MEM_PER_NODE"), _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE")
    limits = [int(psutil.virtual_memory().total), *(size * _SLURM_UNIT for size in slurm)]
    for group in _groups("memory"):
        limits += _numbers(group, "memory.max") or _numbers(group, "memory.limit_in_bytes")
    return int(_USABLE_SHARE * min(filter(None, limits)) / 1e6)


def _slurm(name: str) -> int:
    """Return a SLURM limit, or 0 if there is none, as with `sbatch --mem=0`."""
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's control group and its ancestors, whose limits apply too.

    A container may see its own group as the topmost folder, and none of the others.
    """
    yield from (_GROUPS, _GROUPS / controller)
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # version 2, or version 1
            top, innermost = _GROUPS / controllers, PurePosixPath(path.lstrip("/"))
            yield from (top / group for group in (innermost, *innermost.parents))


def _numbers(group: Path, *files: str) -> list[int]:
    """Return the numbers in the files, or none if they say `max` or -1, which means no limit."""
    words = [word for file in files for word in _text(group / file).split()]
    return list(map(int, words)) if all(map(str.isdecimal, words)) else []


def _text(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
