"""Read a config without the type conversions of YAML.

YAML 1.1 takes `yes` for true, `2024_01` for 202401 and `1.10` for 1.1. Here every value except
null stays a string, which the validator of its key converts.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import yaml

from reviewfit.errors import UserError


class _StringLoader(yaml.SafeLoader):
    def compose_mapping_node(self, anchor: dict[object, yaml.Node]) -> yaml.MappingNode:
        """Refuse a repeated key, as YAML would drop the first value."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                path, line = key.start_mark.name, key.start_mark.line + 1
                raise UserError(f"{path} gives the key `{key.value}` a second time on line {line}.")
            seen.add(str(key.value))
        return node


for _kind in ("bool", "int", "float", "timestamp"):
    _StringLoader.add_constructor(f"tag:yaml.org,2002:{_kind}", lambda _, node: node.value)


def read_config(path: Path) -> dict[str, object]:
    config = read_yaml(path, "config")
    if not isinstance(config, dict):
        raise UserError(f"{path} must hold a mapping with `datasets` and `experiments`.")
    return config


def read_yaml(path: Path, kind: str) -> object:
    """Return a file's content. `kind` says what the file is for, in case it is missing."""
    try:
        with path.open("rb") as file:
            return yaml.load(file, _StringLoader)
    except FileNotFoundError:
        raise UserError(f"There is no {kind} file at {path}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        is_alias = "alias" in f"{error.context} {error.problem}"
        advice = " Put a word that begins with `*` in quotes." * is_alias
        problem = f"on line {line}, {error.problem}"
        raise UserError(f"{path} is not valid YAML: {problem}.{advice}") from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not a YAML text file. Save it as UTF-8.") from None


def as_written(config: Mapping[str, object], files: Sequence[Path]) -> dict[str, object]:
    """Undo YAML's conversions in the values of a config that Snakemake loaded from `files`.

    A module's config may be any mapping within the files. A value that a Snakefile has changed
    matches nothing in them, so it is kept.
    """
    restored = dict(config)
    for file in files:
        written = read_config(file)
        for key, loaded, spelled in _entries(yaml.safe_load(file.read_bytes()), written):
            if isinstance(key, str) and key in config and config[key] == loaded:
                restored[key] = spelled
    return restored


def _entries(loaded: object, written: object) -> Iterator[tuple[object, object, object]]:
    """Yield (key, loaded value, written value) at every depth, inner keys before outer ones."""
    if isinstance(loaded, dict) and isinstance(written, dict):
        shared = [key for key in loaded if key in written]
        for key in shared:
            yield from _entries(loaded[key], written[key])
        yield from ((key, loaded[key], written[key]) for key in shared)
