"""Fetch a URL."""

from reviewfit.corpus.download import download
from reviewfit.stages.job import Job


def run(job: Job) -> None:
    download(job.settings["url"], job.output("file"), job.settings["sha256"])
