"""The stages of workflow/rules/sources.smk, which get the data that the plan could not hash."""

import json

from reviewfit.credentials import reveal
from reviewfit.files import DigestCache, write_text
from reviewfit.io.download import download
from reviewfit.paths import locate, split_members
from reviewfit.workflow.folder.reruns import Facts
from reviewfit.workflow.plan.specs import DownloadSpec, HashSpec
from reviewfit.workflow.stages.job import Job


def run_download(job: Job[DownloadSpec]) -> Facts:
    """Return the headers by which a later run can tell whether the file has changed."""
    url = reveal(job.spec.url, job.secrets)
    return {job.spec.url: download(url, job.output("file"), job.spec.sha256, job.progress)}


def run_hash_data(job: Job[HashSpec]) -> Facts:
    """Return the SHA-256 of each location's files. The plan names the later nodes after them."""
    cache, downloads = DigestCache(), job.by_node("downloads", "download")
    hashes = {
        url: {split_members(url)[0]: cache.of(downloads[node])}
        for url, node in job.spec.downloads.items()
    }
    for location, path in zip(job.spec.generated, job.files("data"), strict=True):
        hashes[location] = {str(file): cache.of(file) for file in locate(str(path))}
    cache.save()
    write_text(job.output("hashes"), json.dumps(hashes, indent=1))
    return hashes
