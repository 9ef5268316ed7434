"""`reviewfit.run`: a whole study, through Snakemake."""

import hashlib
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from os import PathLike, fspath
from os.path import expanduser
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from reviewfit.api.fitting import plain
from reviewfit.api.study import Study, results
from reviewfit.config.grid import read_study
from reviewfit.config.keys import DEFAULT_OUTPUT
from reviewfit.config.values import as_list, check_keys, errors_at
from reviewfit.config.yaml_file import read_config
from reviewfit.errors import UserError
from reviewfit.files import write_durably
from reviewfit.io.records import strings
from reviewfit.workflow.engine.workers import python_command, python_environment
from reviewfit.workflow.folder.paths import FRAMES

_KEYS = (
    *("text", "label", "task", "weight", "themes", "unrated", "match", "by", "date", "period"),
    *("date_order", "since", "quotes"),
)


def run(
    source: pd.DataFrame | Mapping[str, object] | str | PathLike[str],
    *,
    output: str | PathLike[str] | None = None,
    encoder: str | PathLike[str] | None = None,
    cores: int | None = None,
    progress: bool = True,
    **keys: object,
) -> Study:
    """Run the parts of a study that are not up to date, and return its results.

    source: a config, as a dict or a YAML file; or reviews, as a DataFrame or anything that
        `reviewfit run FILE` takes, for that command's study.
    output: the folder. By default the config's, or "results".
    encoder: a model on the Hugging Face hub, a folder, or "none". By default it is chosen for
        the reviews.
    cores: by default all.
    keys: if `source` is reviews, the config keys `text`, `label`, `task`, `weight`, `themes`,
        `unrated`, `match`, `by`, `date`, `period`, `date_order`, `since` and `quotes`.
    """
    with errors_at("", "the arguments of `run`"):
        check_keys(keys, ["output", "encoder", "cores", "progress", *_KEYS])
    keys = {key: plain(value) for key, value in keys.items()}
    keys = {key: value for key, value in keys.items() if value is not None and value is not False}
    folder = DEFAULT_OUTPUT if output is None else expanduser(output)
    if isinstance(source, str | PathLike) and fspath(source).lower().endswith((".yaml", ".yml")):
        source = read_config(Path(source).expanduser())
    if isinstance(source, Mapping):
        if keys or encoder is not None:
            raise UserError(
                "`text`, `label`, `encoder` and other dataset keys go with reviews. A config has "
                "its own keys."
            )
        config = {key: plain(value) for key, value in source.items()}
        study = read_study({**config, "output": folder} if output else config)
        _in_child_process("reviewfit.workflow.engine.launch:run_study", (study,), cores, progress)
        return results(study.output)
    if not isinstance(source, pd.DataFrame | str | PathLike):
        raise UserError("`run` takes a config, a DataFrame or a path. For lists, use `fit`.")
    if date_order := keys.pop("date_order", None):
        keys["split"] = {"date_order": date_order}
    is_frame = isinstance(source, pd.DataFrame)
    location = _save_frame(source, keys, folder) if is_frame else fspath(source)
    arguments = ([location], folder, keys, None if encoder is None else fspath(encoder))
    try:
        function = "reviewfit.workflow.quickstart.one_file:run_file"
        _in_child_process(function, arguments, cores, progress)
    except UserError as error:
        if not is_frame:
            raise
        message = str(error).replace(location, "the DataFrame")
        raise UserError(message[0].upper() + message[1:]) from None
    return results(folder)


def _save_frame(frame: pd.DataFrame, keys: Mapping[str, object], folder: str) -> str:
    """Save the frame for the jobs to read: only the named columns, if none need be detected."""
    names = list(map(str, frame.columns))
    if len(set(names)) < len(names):
        raise UserError("Two columns of the DataFrame have the same name. Rename or drop one.")
    roles = [role for role in ("text", "label", "by", "date", "weight") if role in keys]
    named = [str(name) for role in roles for name in as_list(keys[role])]
    is_complete = "text" in keys and ("label" in keys or "unrated" in keys)
    kept = named if is_complete and set(named) <= set(names) else names
    table = pa.table({name: strings(list(frame.iloc[:, names.index(name)])) for name in kept})
    sink = pa.BufferOutputStream()
    parquet.write_table(table, sink, compression="zstd")
    content = sink.getvalue().to_pybytes()
    checksum = hashlib.sha256(content).hexdigest()[:12]
    path = Path(folder, "nodes", FRAMES, checksum, "reviews.parquet")
    if not path.is_file() or path.stat().st_size != len(content):
        try:
            write_durably(path, content)
        except OSError as error:
            raise UserError(f"The reviews cannot be saved in {folder}: {error.strerror}.") from None
    return str(path)


def _in_child_process(
    function: str, arguments: tuple[object, ...], cores: int | None, progress: bool
) -> None:
    """Run in a child, because Snakemake takes over the signals, logging and event loop."""
    with (
        tempfile.NamedTemporaryFile() as error_file,
        subprocess.Popen(
            [*python_command("reviewfit.api.child"), error_file.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=None if progress and sys.stderr.isatty() else subprocess.PIPE,
            env=python_environment(),
        ) as child,
    ):
        assert child.stdin is not None
        last = ""
        try:
            child.stdin.write(pickle.dumps((function, arguments, cores)))
            child.stdin.close()
            for line in child.stderr or []:
                last = line.decode(errors="replace")
                if progress:
                    sys.stderr.write(last)
            child.wait()
        finally:
            child.terminate()  # after an interrupt; the child then ends its jobs
        if child.returncode:
            message = Path(error_file.name).read_text(encoding="utf-8")
            raise UserError(message or f"The run ended with status {child.returncode}. {last}")
