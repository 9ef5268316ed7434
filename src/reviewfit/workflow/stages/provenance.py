"""What the study ran on and with, and what each node cost. The spec lists the nodes."""

from reviewfit.config.grid import ResolvedConfig
from reviewfit.files import write_text
from reviewfit.report.corpus_profile import Profile
from reviewfit.report.formats import Row, csv_text
from reviewfit.report.provenance import Checksums, Provenance
from reviewfit.workflow.job import Job
from reviewfit.workflow.receipts import Receipt, read_receipt


def run(job: Job[list[tuple[str, str]]]) -> None:
    Provenance.of(
        ResolvedConfig.load(job.input("config")),
        list(map(Checksums.load, job.each("checksums"))),
        list(map(Profile.load, job.each("profiles"))),
    ).save(job.output("provenance"), indent=2)

    def timing(rule: str, node: str) -> Row:
        receipt = read_receipt(job.paths.log(rule, node)) or Receipt()
        return {
            "rule": rule,
            "node": node,
            "seconds": receipt.seconds,
            "peak_memory_mb": receipt.peak_memory_mb,
            "threads": receipt.threads,
        }

    write_text(job.output("timings"), csv_text([timing(*key) for key in job.spec]))
