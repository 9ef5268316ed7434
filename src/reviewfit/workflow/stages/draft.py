"""The themes of `themes: auto`, in a file for the user to edit."""

from reviewfit.config.theme_lists import draft_text
from reviewfit.files import write_text
from reviewfit.themes.drafting import draft_themes
from reviewfit.themes.judging import Verdicts
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import JudgedSpec
from reviewfit.workflow.stages.sentences import reviews_of_job


def run(job: Job[JudgedSpec]) -> None:
    reviews, verdicts = reviews_of_job(job, job.spec), Verdicts.load(job.input("verdicts"))
    write_text(job.output("lists"), draft_text(draft_themes(reviews, verdicts, job.spec.tokenizer)))
