"""The resolved config, as a file that the study's summaries depend on."""

from pydantic import JsonValue

from reviewfit.config.grid import ResolvedConfig
from reviewfit.workflow.job import Job


def run(job: Job[dict[str, JsonValue]]) -> None:
    ResolvedConfig(job.spec).save(job.output("config"))
