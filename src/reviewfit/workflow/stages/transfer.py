"""Each dataset's best model, tested on the test rows of other datasets."""

import pyarrow as pa

from reviewfit.corpus.partition import Partition
from reviewfit.files import write_text
from reviewfit.model.comparison import Comparison
from reviewfit.model.loading import load
from reviewfit.model.transfer import Transfer, TransferResult, copies_in_training, estimate_on
from reviewfit.report.formats import csv_text, latex, markdown
from reviewfit.report.transfer import transfer_rows, transfer_table
from reviewfit.store import read_table
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import DatasetNodes


def run(job: Job[dict[str, DatasetNodes]]) -> None:
    parts, shards = job.by_node("parts", "split"), job.by_node("rows", "read")
    partitions = {dataset: Partition.load(parts[own.split]) for dataset, own in job.spec.items()}
    comparison, results = Comparison.load(job.input("comparison")), []
    for train, point in comparison.best_points.items():
        model = load(job.by_node("models", "fit", "blend")[point.first.node])
        for test, partition in partitions.items():
            rows = pa.concat_tables(read_table(shards[node]) for node in job.spec[test].reads)
            estimates = estimate_on(model, partition, rows)
            copies = copies_in_training(partitions[train], model.tokenizer, partition, rows)
            results.append(TransferResult(train, test, estimates, copies, point.first.model))
    transfer = Transfer(comparison.experiment, comparison.judged_by, results)
    table = transfer_table(transfer)
    transfer.save(job.output("records"))
    write_text(job.output("csv"), csv_text(transfer_rows(transfer)))
    write_text(job.output("md"), markdown(table))
    write_text(job.output("tex"), latex(table))
