"""`reviewfit.results`: the results of a finished study, of this or an earlier release."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

import pandas as pd

from reviewfit.analysis.terms import SIGNS
from reviewfit.config.keys import DEFAULT_OUTPUT
from reviewfit.errors import UserError, suggestion
from reviewfit.model.base import Model
from reviewfit.model.loading import load
from reviewfit.report.provenance import LastRun
from reviewfit.report.tables.formats import csv_cell_text
from reviewfit.report.tables.themes import PASSAGE_COLUMNS, THEME_COLUMNS
from reviewfit.scoring.names import DECIDING, Candidate, best_index
from reviewfit.workflow.folder.paths import PROVENANCE

_TEXT_COLUMNS = ("experiment", "dataset", "term", "spelling", "theme", "segment", "period")
_OPTIONAL_TEXT = ("name", "class", "blend", "external", "covariates", "compared_with")
_OPTIONAL_THEME_TEXT = ("trend_since", "words", "yaml", *PASSAGE_COLUMNS)
_PREDICTION_COLUMNS = ("id", "point", "resample", "part", "label", "score", "expected_rating")
_SHOWN = ("auc", "accuracy", "rmse", "rating_rmse")


@dataclass(frozen=True, repr=False)
class Study:
    """A study's results: DataFrames `summary`, `terms`, `predictions`, `themes`; Model `best`."""

    folder: Path
    summary: pd.DataFrame  # summary.csv
    terms: pd.DataFrame  # every list under terms/, with the columns `experiment` and `sign`

    def __repr__(self) -> str:
        if self.summary.empty:
            return f"<Study in {self.folder}: {len(self.themes):,} themes, and no models>"
        best = self._best_row(None)
        points = int((self.summary["resample"] == 0).sum())
        scores = [f"{name} {best[name]:.3f}" for name in _SHOWN if pd.notna(best.get(name))]
        return (
            f"<Study in {self.folder}: {points:,} point{'' if points == 1 else 's'}; best for "
            f"{best['dataset']} is from {best['experiment']}, test {', '.join(scores) or 'failed'}>"
        )

    @cached_property
    def best(self) -> Model:
        """The model that the report recommends: for the first dataset, if there are several."""
        return self.best_for(None)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every file under predictions/, with the column `experiment`."""
        names = self.summary["experiment"].unique()
        files = {name: self.folder / "predictions" / f"{name}.parquet" for name in names}
        if lacking := [name for name, file in files.items() if not file.is_file()]:
            problem = f"{self.folder} has no predictions of {', '.join(lacking)}."
            warnings.warn(f"{problem} Run the study again to write them.", stacklevel=3)
        tables = {name: pd.read_parquet(files[name]) for name in names if name not in lacking}
        if not tables:
            return pd.DataFrame(columns=["experiment", *_PREDICTION_COLUMNS])
        return pd.concat(tables, names=["experiment"]).reset_index(level=0).reset_index(drop=True)

    @cached_property
    def themes(self) -> pd.DataFrame:
        """Every themes/DATASET.csv, with the column `dataset`."""
        return self._theme_table("", "themes")

    @cached_property
    def themes_by(self) -> pd.DataFrame:
        """The themes for each value of the column `by`."""
        return self._theme_table("-by", "by")

    @cached_property
    def themes_periods(self) -> pd.DataFrame:
        """The themes for each period of the column `date`."""
        return self._theme_table("-periods", "date", "since")

    @cached_property
    def themes_emerging(self) -> pd.DataFrame:
        """The complaints that no theme covers, and that rose in the latest period."""
        return self._theme_table("-emerging", "date", "since")

    def _theme_table(self, ending: str, *needed: str) -> pd.DataFrame:
        """Return the last run's tables, without any that are left over from an earlier config."""
        provenance = self.folder / PROVENANCE
        datasets = LastRun.load(provenance).config["datasets"] if provenance.is_file() else {}
        assert isinstance(datasets, dict)
        tables = [
            _read_csv(self.folder / "themes" / f"{name}{ending}.csv").assign(dataset=name)
            for name, keys in datasets.items()
            if isinstance(keys, dict) and any(map(keys.get, needed))
            if ending != "-emerging" or "since" in keys  # releases before 2.0 have no such table
        ]
        if not tables:
            return pd.DataFrame(columns=[*THEME_COLUMNS[ending], "dataset"])
        return pd.concat(tables, ignore_index=True)

    def best_for(self, dataset: str | None) -> Model:
        return load(self.folder / self._best_row(dataset)["model"])

    def _best_row(self, dataset: str | None) -> pd.Series:
        names = list(self.summary["dataset"].unique())
        if not names:
            raise UserError("The study has no experiments, and so no models. See `themes`.")
        if dataset is not None and dataset not in names:
            raise UserError(f"The study trained on no `{dataset}`.{suggestion(dataset, names)}")
        first_split = self.summary[(self.summary["resample"] == 0) & self.summary["model"].notna()]
        rows = first_split[first_split["dataset"] == (dataset or names[0])]

        def metrics(row: pd.Series, prefix: str) -> dict[str, float]:
            values = {name: row.get(prefix + name) for name in DECIDING}
            return {name: value for name, value in values.items() if pd.notna(value)}

        def candidate(row: pd.Series) -> Candidate:
            diverged, refitted = row["status"] == "diverged", str(row.get("refit")) == "True"
            return Candidate(diverged, metrics(row, "val_"), metrics(row, ""), refitted)

        # Rows that lack the deciding metric, and all rows of release 1.0.0, use the AUC.
        metric = next((name for name in rows.get("metric", []) if name != "auc"), "auc")
        return rows.iloc[best_index([[candidate(row)] for _, row in rows.iterrows()], metric)]


def results(folder: str | PathLike[str] = DEFAULT_OUTPUT) -> Study:
    """Open the results in an output folder. This runs no job."""
    folder = Path(folder).expanduser()
    if not (folder / "summary.csv").is_file():
        raise UserError(f"{folder} has no summary.csv. Name the `output` of a study that has run.")
    summary = _read_csv(folder / "summary.csv")
    if not {"experiment", "dataset", "resample", "status", "model"} <= set(summary):
        raise UserError(f"{folder / 'summary.csv'} is not the summary of a study.")
    lists = {
        (experiment, sign): _read_csv(path)
        for experiment in summary["experiment"].unique()
        for sign in SIGNS
        if (path := folder / "terms" / f"{experiment}-{sign}.csv").is_file()
    }
    columns = ["experiment", "sign", "dataset", "rank", "term", "weight", "reviews"]
    terms = pd.DataFrame(columns=columns)
    if listed := {key: rows for key, rows in lists.items() if len(rows)}:
        terms = pd.concat(listed, names=["experiment", "sign"]).reset_index(level=[0, 1])
    return Study(folder, summary, terms.reset_index(drop=True))


def _read_csv(path: Path) -> pd.DataFrame:
    """Read a table without converting its text, because a term may be `null` or `007`."""
    converters: dict[str, Callable[[str], str | None]] = dict.fromkeys(_TEXT_COLUMNS, csv_cell_text)
    for name in (*_OPTIONAL_TEXT, *_OPTIONAL_THEME_TEXT):
        converters[name] = lambda cell: csv_cell_text(cell) or None
    try:
        return pd.read_csv(path, converters=converters, keep_default_na=False, na_values=[""])
    except ValueError as error:
        raise UserError(f"{path} cannot be read as a table: {error}") from None
