"""The SHA-256 of each input file, for the provenance."""

from reviewfit.paths import locate, split_members
from reviewfit.report.provenance import Checksums
from reviewfit.workflow.digests import sha256_of
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import ChecksumSpec


def run(job: Job[ChecksumSpec]) -> None:
    location, digests = job.spec.location, job.spec.known
    if job.each("download"):
        digests = {split_members(location)[0]: sha256_of(job.input("download"))}
    elif not digests:
        digests = {str(file): sha256_of(file) for file in locate(str(job.input("data")))}
    Checksums.of(location, digests).save(job.output("digests"))
