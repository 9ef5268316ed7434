"""report.html."""

from reviewfit.files import read_json, write_text
from reviewfit.report.page import render_page
from reviewfit.workflow.stages.job import Job


def run(job: Job) -> None:
    page = render_page(
        config=read_json(job.input("config")),
        comparisons=job.documents("comparisons"),
        profiles=job.documents("profiles"),
        examples=job.documents("examples"),
        figures={path.stem: path.read_bytes() for path in job.each("figures")},
        profile_figures={path.stem: path.read_bytes() for path in job.each("profile_figures")},
        transfers={path.stem: read_json(path) for path in job.each("transfers")},
        terms={path.stem: read_json(path) for path in job.each("terms")},
    )
    write_text(job.output("page"), page)
