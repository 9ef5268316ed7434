"""Fetch a URL."""

from reviewfit.corpus.download import download
from reviewfit.credentials import reveal
from reviewfit.stages.job import Job


def run(job: Job) -> None:
    download(reveal(job.settings["url"]), job.output("file"), job.settings["sha256"])
