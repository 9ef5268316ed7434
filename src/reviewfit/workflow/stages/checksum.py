"""The SHA-256 of each input file, for the provenance."""

import hashlib
from pathlib import Path

from reviewfit.files import write_json
from reviewfit.paths import locate, split_members
from reviewfit.workflow.stages.job import Job

_MOST_LISTED = 100


def run(job: Job) -> None:
    place = job.settings["place"]
    if "download" in job.inputs:
        digests = {split_members(place)[0]: _sha256(job.input("download"))}
    else:
        digests = {str(file): _sha256(file) for file in locate(place)}
    if len(digests) > _MOST_LISTED:  # one digest, of the files' digests in the order of their names
        digests = {place: hashlib.sha256("".join(digests.values()).encode()).hexdigest()}
    write_json(job.output("digests"), {"sha256": digests})


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
