"""An experiment's scores for each validation and test row."""

from reviewfit.corpus.partition import Partition
from reviewfit.report.tables.predictions import save_predictions
from reviewfit.training.fit_report import FitResult
from reviewfit.workflow.job import Job


def run(job: Job[list[tuple[int, str, str]]]) -> None:
    """The spec has each run's point number, and the nodes of its split and its scores."""
    splits = {node: Partition.load(path) for node, path in job.by_node("parts", "split").items()}
    scores = job.by_node("scores", "fit", "blend", "external")
    runs = ((point, splits[split], FitResult.load(scores[node])) for point, split, node in job.spec)
    save_predictions(job.output("parquet"), splits.values(), runs)
