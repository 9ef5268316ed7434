"""The version of the code behind each stage. When it changes, the stage's jobs run again.

The version is a digest of the stage's module, of every module that it imports directly or
indirectly, and of the versions of Python and the libraries. Comments, docstrings and the wording of
errors do not count.
"""

import ast
import functools
import hashlib
import sys
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path

from reviewfit.files import DigestCache
from reviewfit.workflow.plan.nodes import digest
from reviewfit.workflow.plan.table import STAGES

PACKAGE = Path(__file__).resolve().parents[2]
# The libraries whose version can change a result: the name of each one's distribution, by module.
LIBRARIES = {
    **{name: name for name in ("numpy", "scipy", "numba", "pyarrow", "matplotlib", "jinja2")},
    **{name: name for name in ("regex", "chardet", "ijson", "msgspec", "dateparser", "py3langid")},
    **{name: name for name in ("tokenizers", "faker")},
    "Stemmer": "pystemmer",
    "dateutil": "python-dateutil",
    "python_calamine": "python-calamine",
    "yaml": "pyyaml",
}
version = functools.cache(metadata.version)


def code_versions(cache: DigestCache) -> dict[str, str]:
    """Return the code version of each rule."""
    # Parsing takes a second, so a new working folder reuses a cache beside the bytecode.
    shared = DigestCache(PACKAGE / "__pycache__" / f"sources.{sys.implementation.cache_tag}.json")

    def cached_summary(file: Path) -> str:
        return shared.of(file, summarise_source)

    @functools.cache
    def describe(module: str) -> list[str]:
        """Return the module's digest, and then the modules that it imports."""
        if module in LIBRARIES:
            return [version(LIBRARIES[module])]
        file = _source_file(module)
        syntax, *imports = cache.of(file, cached_summary).split()
        templates = sorted(file.parent.glob("templates/*")) if "jinja2" in imports else []
        data = [*file.parent.glob(f"{file.stem}.toml"), *templates]
        return [digest([syntax, list(map(cache.of, data))]), *imports]

    @functools.cache
    def version_of(stage_module: str) -> str:
        modules = imported_by(f"reviewfit.workflow.stages.{stage_module}", describe)
        return digest([sys.version_info[:2], [describe(module)[0] for module in modules]])

    versions = {rule: version_of(stage.module) for rule, stage in STAGES.items()}
    shared.save()
    return versions | {"download": ""}  # a download is the same whichever code fetched it


def imported_by(module: str, describe: Callable[[str], list[str]]) -> list[str]:
    """Return the module and all that it imports, directly or indirectly."""
    modules = [module]
    for importer in modules:
        modules += [name for name in describe(importer)[1:] if name not in modules]
    return sorted(modules)


def summarise_source(file: Path) -> str:
    """Return the digest of a file's syntax tree and the modules that it imports, with spaces."""
    tree = _WithoutProse().visit(ast.parse(file.read_bytes()))
    names = set(_imported_names(tree))
    modules = {name for name in names if name.startswith("reviewfit")}
    imports = (names & LIBRARIES.keys()) | {m for m in modules if _source_file(m).is_file()}
    return " ".join([hashlib.sha256(ast.dump(tree).encode()).hexdigest(), *sorted(imports)])


def _imported_names(tree: ast.AST) -> Iterator[str]:
    """Yield every name that may be an imported module of reviewfit, or an imported library."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            library = node.module.partition(".")[0]
            yield node.module if library == "reviewfit" else library
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _source_file(module: str) -> Path:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_name(f"{path.name}.py")


class _WithoutProse(ast.NodeTransformer):
    """Removes docstrings, the messages of errors, and imports that only a type checker runs."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.Raise(node.exc.func) if isinstance(node.exc, ast.Call) else node

    def visit_If(self, node: ast.If) -> ast.AST | None:
        return None if ast.unparse(node.test) == "TYPE_CHECKING" else self.generic_visit(node)
