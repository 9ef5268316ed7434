"""The resolved config, as a file that the study's summaries depend on."""

from reviewfit.files import write_json
from reviewfit.workflow.stages.job import Job


def run(job: Job) -> None:
    write_json(job.output("config"), job.settings)
    job.forget_other_versions("config")
