import importlib
import os
import subprocess
import sys

import pytest

from reviewfit import compiled

KERNEL = """
import sys, time
import numpy as np
from numba.core.caching import IndexDataCacheFile
from reviewfit.compiled import kernel

@kernel
def total(values):
    return values.sum()

def slowly(self, overloads, save=IndexDataCacheFile._save_index):
    time.sleep(1.5)  # between reading the index and writing it, so that the other process does too
    save(self, overloads)

IndexDataCacheFile._save_index = slowly
print([float(total(np.ones(3, kind))) for kind in sys.argv[1:]], len(total.stats.cache_hits))
"""


def started(script, *kinds, **environment):
    command = [sys.executable, script, *kinds]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    )


def test_processes_that_compile_at_once_both_leave_their_code_in_the_cache(tmp_path):
    (script := tmp_path / "kernels.py").write_text(KERNEL)
    both = [started(script, kind) for kind in ("int8", "float64")]
    assert [process.communicate()[0] for process in both] == ["[3.0] 0\n"] * 2
    assert started(script, "int8", "float64").communicate()[0] == "[3.0, 3.0] 2\n"


def test_a_kernel_runs_where_nothing_can_be_written(tmp_path):
    """Root can write to a read-only folder, so a file takes the place of each."""
    (script := tmp_path / "kernels.py").write_text(KERNEL)
    (blocked := tmp_path / "__pycache__").write_text("")
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert started(script, "int8", **folders).communicate()[0] == "[3.0] 0\n"


@pytest.fixture
def imported_anew(tmp_path, monkeypatch):
    """Call it with the text of two modules, to import the first as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    (package := tmp_path / "package").mkdir()

    def load(kernels, helpers):
        if not (script := package / "kernels.py").exists():  # numba itself notices a newer one
            script.write_text(f"from reviewfit.compiled import kernel\n{kernels}")
        (package / "helpers.py").write_text(helpers)
        (package / "between.py").write_text("from package.helpers import *")
        for name in ("package", "package.kernels", "package.between", "package.helpers"):
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        compiled._source_digest.cache_clear()
        return importlib.import_module("package.kernels")

    return load


def test_a_constant_that_changes_in_another_file_is_not_taken_from_the_cache(imported_anew):
    source = (
        "from package.helpers import MASK\n@kernel\ndef masked(value):\n    return value & MASK"
    )
    for mask in (3, 127):
        assert imported_anew(source, f"MASK = {mask}").masked(255) == mask


def test_nor_is_a_function_that_is_imported_through_a_third_file(imported_anew):
    source = "from package.between import outer\n@kernel\ndef calling(x):\n    return outer(x)"
    for operator, result, cache_hits in (("+", 13, 0), ("-", 7, 0), ("-", 7, 1)):
        helpers = (
            f"import numba\n@numba.njit\ndef inner(x):\n    return x {operator} 3\n"
            "@numba.njit(inline='always')\ndef outer(x):\n    return inner(x)"
        )
        calling = imported_anew(source, helpers).calling
        assert (calling(10), len(calling.stats.cache_hits)) == (result, cache_hits)
