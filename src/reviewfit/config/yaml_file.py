"""Reading a config file, more strictly than YAML does."""

from pathlib import Path

import yaml

from reviewfit.errors import UserError
from reviewfit.files import Json


def read_config(path: Path) -> Json:
    """The file's mapping. A key that is given twice is refused: YAML would drop the first."""
    try:
        raw = path.read_bytes()
        config = yaml.safe_load(raw)
    except FileNotFoundError:
        raise UserError(f"There is no config file at {path}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise UserError(f"{path} is not valid YAML: on line {line}, {error.problem}.") from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not a YAML text file.") from None
    if not isinstance(config, dict):
        raise UserError(f"{path} must hold a mapping with `datasets` and `experiments`.")
    _refuse_repeats(yaml.compose(raw, yaml.SafeLoader), path)
    return config


def _refuse_repeats(node: yaml.Node | None, path: Path) -> None:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeats(item, path)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                line = key.start_mark.line + 1
                raise UserError(f"{path} gives the key `{key.value}` a second time on line {line}.")
            seen.add(str(key.value))
            _refuse_repeats(value, path)
