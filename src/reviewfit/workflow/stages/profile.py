"""What a dataset is like: its rows' account, its labels and lengths, and its vocabulary."""

from reviewfit.corpus.partition import SplitReport
from reviewfit.features.profile import VocabularyProfile
from reviewfit.files import write_text
from reviewfit.report.figures.canvas import save_figure
from reviewfit.report.figures.corpus import profile_figure
from reviewfit.report.tables.profile import Profile, empty_shares, profile_markdown
from reviewfit.training.fit_report import FitResult
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import ProfileSpec


def run(job: Job[ProfileSpec]) -> None:
    scores = job.by_node("scores", "fit")
    fits = [(point, FitResult.load(scores[node]).report) for point, node in job.spec.fits]
    profile = Profile(
        dataset=job.spec.dataset,
        split=SplitReport.load(job.input("split")),
        vocabularies=list(map(VocabularyProfile.load, job.each("vocabularies"))),
        empty=empty_shares(fits),
    )
    profile.save(job.output("json"), indent=1)
    write_text(job.output("md"), profile_markdown(profile))
    save_figure(lambda: profile_figure(profile, job.spec.look), job.outputs)
