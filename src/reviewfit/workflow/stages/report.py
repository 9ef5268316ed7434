"""report.html."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from reviewfit.analysis.comparison import Comparison
from reviewfit.analysis.examples import Examples
from reviewfit.analysis.terms import TermLists
from reviewfit.analysis.transfer import Transfer
from reviewfit.config.grid import ResolvedConfig, read_study
from reviewfit.files import write_text
from reviewfit.report.page.render import render_page
from reviewfit.report.tables.profile import Profile
from reviewfit.themes.findings import ThemeFindings
from reviewfit.workflow.job import Job

Loaded = TypeVar("Loaded")


def run(job: Job[None]) -> None:
    def by_node(name: str, rule: str, load: Callable[[Path], Loaded]) -> dict[str, Loaded]:
        return {node: load(path) for node, path in job.by_node(name, rule).items()}

    page = render_page(
        config=read_study(ResolvedConfig.load(job.input("config")).config),
        comparisons=list(map(Comparison.load, job.each("comparisons"))),
        profiles=list(map(Profile.load, job.each("profiles"))),
        examples=list(map(Examples.load, job.each("examples"))),
        figures=by_node("figures", "figures", Path.read_bytes),
        profile_figures=by_node("profile_figures", "profile", Path.read_bytes),
        transfers=by_node("transfers", "transfer", Transfer.load),
        terms=by_node("terms", "terms", TermLists.load),
        themes=by_node("themes", "themes", ThemeFindings.load),
    )
    write_text(job.output("page"), page)
