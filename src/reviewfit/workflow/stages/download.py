"""Fetch a URL."""

from reviewfit.credentials import reveal
from reviewfit.io.download import download
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import DownloadSpec


def run(job: Job[DownloadSpec]) -> None:
    download(reveal(job.spec.url, job.secrets), job.output("file"), job.spec.sha256, job.progress)
