"""What the study ran on and with, and what each node cost. The spec lists the nodes."""

import os

from reviewfit.config.grid import ResolvedConfig
from reviewfit.files import write_text
from reviewfit.report.provenance import Checksums, Provenance
from reviewfit.report.tables.formats import Row, csv_text
from reviewfit.report.tables.profile import Profile
from reviewfit.workflow.job import Job
from reviewfit.workflow.receipts import Receipt, read_receipt


def run(job: Job[list[tuple[str, str]]]) -> None:
    receipts = {key: read_receipt(job.paths.log(*key)) or Receipt() for key in job.spec}
    # As their jobs wrote them, so that a table which was edited since does not match.
    tables = {
        os.path.relpath(job.paths.of(*key)[name], job.paths.staged_folder): digest
        for key, receipt in receipts.items()
        for name, digest in receipt.sha256.items()
    }
    Provenance.of(
        ResolvedConfig.load(job.input("config")),
        list(map(Checksums.load, job.each("checksums"))),
        list(map(Profile.load, job.each("profiles"))),
        tables,
    ).save(job.output("provenance"), indent=2)

    def timing(rule: str, node: str) -> Row:
        receipt = receipts[rule, node]
        return {
            "rule": rule,
            "node": node,
            "seconds": receipt.seconds,
            "peak_memory_mb": receipt.peak_memory_mb,
            "threads": receipt.threads,
        }

    write_text(job.output("timings"), csv_text([timing(*key) for key in job.spec]))
