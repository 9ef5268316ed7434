"""What a dataset is like: its rows' account, its labels and lengths, and its vocabulary."""

from reviewfit.files import read_json, write_json, write_text
from reviewfit.report.canvas import save_figure
from reviewfit.report.corpus_figure import profile_figure
from reviewfit.report.corpus_profile import make_profile, profile_markdown
from reviewfit.workflow.stages.job import Job


def run(job: Job) -> None:
    fits = list(zip(job.settings["points"], job.documents("fits"), strict=True))
    split, vocabularies = read_json(job.input("split")), job.documents("vocabularies")
    profile = make_profile(job.settings["dataset"], split, vocabularies, fits)
    write_json(job.output("json"), profile, indent=1)
    write_text(job.output("md"), profile_markdown(profile))
    save_figure(profile_figure(profile), job.output("png"), job.output("svg"))
