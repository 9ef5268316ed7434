"""Rules for the source that no linter checks."""

import ast
import graphlib
import re
from collections import Counter

import grimp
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
        "io/inputs.py": "the file objects of xopen, tarfile and zipfile",
        "io/formats/json_document.py": "ijson",
    }
    using = {name for name, source in SOURCES.items() if re.search(r"import .*\bAny\b", source)}
    assert using == forced_by.keys()


def test_no_variable_has_a_name_that_says_nothing():
    for file, source in SOURCES.items():
        nodes = ast.walk(ast.parse(source))
        names = {getattr(node, "id", None) or getattr(node, "arg", None) for node in nodes}
        assert not names & {"own", "found", "given", "wanted"}, file


def test_no_modules_import_each_other_even_for_type_checking():
    graph = grimp.build_graph("reviewfit", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    del imports["reviewfit"]  # it imports the public names lazily
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(graph.modules)


def test_the_source_is_within_its_limit_of_lines():
    assert sum(text.count("\n") for text in SOURCES.values()) <= 30_000
