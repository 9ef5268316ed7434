"""Fetch a URL."""

from reviewfit.credentials import reveal
from reviewfit.io.download import download
from reviewfit.workflow.stages.job import Job


def run(job: Job) -> None:
    download(reveal(job.settings["url"]), job.output("file"), job.settings["sha256"])
