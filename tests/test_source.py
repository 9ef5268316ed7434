"""Rules for the source that no linter checks."""

import ast
import re
from collections import Counter

from studies import ROOT

PACKAGE = ROOT / "src/reviewfit"
SOURCES = {str(path.relative_to(PACKAGE)): path.read_text() for path in PACKAGE.rglob("*.py")}


def test_no_name_stands_for_two_public_classes():
    nodes = (node for source in SOURCES.values() for node in ast.parse(source).body)
    names = Counter(n.name for n in nodes if isinstance(n, ast.ClassDef) and n.name[0] != "_")
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []


def test_any_appears_only_where_a_library_forces_it():
    forced_by = {
        "arrays.py": "numpy",
        "store.py": "numpy",
        "compiled.py": "numba",
        "io/streams.py": "the file objects of gzip, bz2, lzma and pyarrow",
        "io/formats/json_document.py": "ijson",
    }
    using = {name for name, source in SOURCES.items() if re.search(r"import .*\bAny\b", source)}
    assert using == forced_by.keys()
