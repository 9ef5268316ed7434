"""The config that Snakemake hands over, with its values spelled as the user gave them."""

from collections.abc import Mapping
from pathlib import Path

from snakemake.common import parse_key_value_arg
from snakemake.workflow import Workflow

from reviewfit.config.yaml_file import as_written

PATH_KEYS = ("data", "output")


def spelled_as_given(config: Mapping[str, object], workflow: Workflow) -> dict[str, object]:
    """Snakemake makes a number of `--config data=2024_01`, and a list of `data=[ab].csv`."""
    spelled = as_written(config, list(map(Path, workflow.configfiles)))
    settings = workflow.config_settings
    for entry in settings.config_args or []:
        key, value = parse_key_value_arg(entry, errmsg="")
        if key in PATH_KEYS and value and config.get(key) == settings.config[key]:
            spelled[key] = value
    return spelled
