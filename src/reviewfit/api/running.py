"""`reviewfit.run`: a whole study, through Snakemake."""

import hashlib
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from os.path import expanduser
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from reviewfit.api.child import FileRequest, Request
from reviewfit.api.fitting import plain
from reviewfit.api.study import Study, results
from reviewfit.config.grid import StudyConfig, read_study
from reviewfit.config.keys import DEFAULT_OUTPUT
from reviewfit.config.yaml_file import read_config
from reviewfit.errors import UserError
from reviewfit.files import write_durably
from reviewfit.io.records import strings
from reviewfit.workflow.engine.workers import python_command, python_environment
from reviewfit.workflow.folder.paths import FRAMES


def run(
    source: pd.DataFrame | Mapping[str, object] | str | PathLike[str],
    *,
    text: str | Sequence[str] | None = None,
    label: str | None = None,
    task: str | None = None,
    weight: str | None = None,
    output: str | PathLike[str] | None = None,
    encoder: str | PathLike[str] | None = None,
    cores: int | None = None,
    progress: bool = True,
    themes: Mapping[str, Sequence[str]] | str | PathLike[str] | None = None,
    unrated: bool | None = None,
    match: str | None = None,
    by: str | None = None,
    date: str | None = None,
    period: str | None = None,
    date_order: str | None = None,
    since: str | PathLike[str] | None = None,
    quotes: str | None = None,
) -> Study:
    """Run the parts of a study that are not up to date, and return its results.

    source: a config, as a dict or a YAML file; or reviews, as a DataFrame or anything that
        `reviewfit run FILE` takes, for that command's study.
    text, label: the reviews' columns, if they are not to be detected.
    task, weight: the dataset keys of these names, such as task="multiclass".
    output: the folder. By default the config's, or "results".
    encoder: a model on the Hugging Face hub, a folder, or "none". By default it is chosen for
        the reviews.
    cores: by default all.
    themes, unrated, match, by, date, period, date_order, since, quotes: the config keys of these
        names, if `source` is reviews.
    """
    further = {"themes": plain(themes), "by": by, "date": date, "period": period}
    further |= {"unrated": unrated or None, "match": match, "since": plain(since), "quotes": quotes}
    further |= {"task": task, "weight": weight}
    further["split"] = date_order and {"date_order": date_order}
    further = {key: value for key, value in further.items() if value is not None}
    folder = None if output is None else expanduser(output)
    work: StudyConfig | FileRequest
    if isinstance(source, str | PathLike) and fspath(source).lower().endswith((".yaml", ".yml")):
        source = read_config(Path(source).expanduser())
    if isinstance(source, Mapping):
        if text is not None or label is not None or encoder is not None or further:
            raise UserError(
                "`text`, `label`, `encoder` and other dataset keys go with reviews. A config has "
                "its own keys."
            )
        config = {key: plain(value) for key, value in source.items()}
        work = read_study({**config, "output": folder} if folder else config)
    elif isinstance(source, pd.DataFrame | str | PathLike):
        names = [] if text is None else text if isinstance(text, list | tuple) else [text]
        texts, named = list(map(str, names)), None if label is None else str(label)
        folder = folder or DEFAULT_OUTPUT
        if isinstance(source, pd.DataFrame):
            others = [str(name) for name in (by, date, weight) if name is not None]
            needed = (
                [*texts, *filter(None, [named]), *others] if texts and (named or unrated) else []
            )
            location = _save_frame(source, needed, folder)
        else:
            location = fspath(source)
        keys = {"text": texts, "label": named}
        dataset_keys = {key: value for key, value in keys.items() if value} | further
        work = FileRequest(
            location, folder, dataset_keys, None if encoder is None else fspath(encoder)
        )
    else:
        raise UserError(
            "`run` takes a config, a DataFrame or a path. For lists of texts and labels, use `fit`."
        )
    try:
        _in_child_process(Request(work, cores, progress))
    except UserError as error:
        if isinstance(source, pd.DataFrame):
            message = str(error).replace(location, "the DataFrame")
            raise UserError(message[0].upper() + message[1:]) from None
        raise
    return results(work.output)


def _save_frame(frame: pd.DataFrame, needed: list[str], folder: str) -> str:
    """Save the frame for the jobs to read: only the `needed` columns, if it has them all."""
    names = list(map(str, frame.columns))
    if len(set(names)) < len(names):
        raise UserError("Two columns of the DataFrame have the same name. Rename or drop one.")
    kept = needed if needed and set(needed) <= set(names) else names
    table = pa.table({name: strings(list(frame.iloc[:, names.index(name)])) for name in kept})
    sink = pa.BufferOutputStream()
    parquet.write_table(table, sink, compression="zstd")
    content = sink.getvalue().to_pybytes()
    path = Path(
        folder, "nodes", FRAMES, hashlib.sha256(content).hexdigest()[:12], "reviews.parquet"
    )
    if not path.is_file() or path.stat().st_size != len(content):
        try:
            write_durably(path, content)
        except OSError as error:
            raise UserError(f"The reviews cannot be saved in {folder}: {error.strerror}.") from None
    return str(path)


def _in_child_process(request: Request) -> None:
    """Run in a child, because Snakemake takes over the signals, logging and event loop."""
    with (
        tempfile.NamedTemporaryFile() as error_file,
        subprocess.Popen(
            [*python_command("reviewfit.api.child"), error_file.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=None if request.progress and sys.stderr.isatty() else subprocess.PIPE,
            env=python_environment(),
        ) as child,
    ):
        assert child.stdin is not None
        last = ""
        try:
            child.stdin.write(pickle.dumps(request))
            child.stdin.close()
            for line in child.stderr or []:
                last = line.decode(errors="replace")
                if request.progress:
                    sys.stderr.write(last)
            child.wait()
        finally:
            child.terminate()  # after an interrupt; the child then ends its jobs
        if child.returncode:
            message = Path(error_file.name).read_text(encoding="utf-8")
            raise UserError(message or f"The run ended with status {child.returncode}. {last}")
