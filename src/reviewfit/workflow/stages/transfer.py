"""Each dataset's best point, tested on the test rows of other datasets."""

from reviewfit.analysis.comparison import Comparison
from reviewfit.analysis.transfer import SplitRows, across_datasets
from reviewfit.corpus.partition import Partition
from reviewfit.files import write_text
from reviewfit.model.loading import load
from reviewfit.report.tables.formats import csv_text, markdown
from reviewfit.report.tables.latex import latex
from reviewfit.report.tables.transfer import transfer_rows, transfer_table
from reviewfit.store import Batches
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import DatasetNodes


def run(job: Job[dict[str, DatasetNodes]]) -> None:
    parts, shards = job.by_node("parts", "split"), job.by_node("rows", "read")
    comparison = Comparison.load(job.input("comparison"))
    tested = {
        dataset: SplitRows(
            [Partition.load(parts[node]) for node in own.splits],
            Batches.load(*(shards[node] for node in own.reads)),
        )
        for dataset, own in job.spec.items()
    }
    models = job.by_node("models", "fit", "blend")
    transfer = across_datasets(comparison, tested, lambda node: load(models[node]))
    table = transfer_table(transfer)
    transfer.save(job.output("records"))
    write_text(job.output("csv"), csv_text(transfer_rows(transfer)))
    write_text(job.output("md"), markdown(table))
    write_text(job.output("tex"), latex(table))
