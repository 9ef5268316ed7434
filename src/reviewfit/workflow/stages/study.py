"""The stages of workflow/rules/study.smk, which describe the study as a whole."""

import os
import platform
from collections.abc import Callable
from pathlib import Path

from pydantic import JsonValue

from reviewfit.analysis.comparison import Comparison
from reviewfit.analysis.examples import Examples
from reviewfit.analysis.transfer import Transfer
from reviewfit.config.grid import ResolvedConfig, read_study
from reviewfit.files import sha256_of, write_text
from reviewfit.paths import locate, split_members
from reviewfit.report.page.render import render_page
from reviewfit.report.provenance import Checksums, Provenance, code_version, library_versions
from reviewfit.report.tables.formats import csv_text
from reviewfit.report.tables.profile import Profile
from reviewfit.report.tables.summary import SUMMARY_COLUMNS, closing_text, summary_rows
from reviewfit.themes.findings import ThemeFindings
from reviewfit.workflow.folder.reruns import Receipt, read_receipt
from reviewfit.workflow.plan.nodes import NodeKey
from reviewfit.workflow.plan.specs import ChecksumSpec
from reviewfit.workflow.stages.job import Job, Value


def run_study(job: Job[dict[str, JsonValue]]) -> None:
    job.save("config", ResolvedConfig(job.spec))


def run_checksum(job: Job[ChecksumSpec]) -> None:
    location, hashes = job.spec.location, job.spec.known
    if not hashes and job.files("download"):
        hashes = {split_members(location)[0]: job.load("download", sha256_of)}
    elif not hashes:
        hashes = {str(file): sha256_of(file) for file in locate(job.load("data", str))}
    job.save("digests", Checksums.of(location, hashes))


def _by_node(
    job: Job[object], name: str, rule: str, load: Callable[[Path], Value]
) -> dict[str, Value]:
    return {node: load(path) for node, path in job.by_node(name, rule).items()}


def run_summary(job: Job[str]) -> None:
    folder, page = job.spec, job.paths.of("report", "")["page"]
    comparisons = job.load_all("comparisons", Comparison.load)
    transfers = _by_node(job, "transfers", "transfer", Transfer.load)
    themes = job.load_all("themes", ThemeFindings.load)
    write_text(job.output("csv"), csv_text(summary_rows(comparisons), SUMMARY_COLUMNS))
    write_text(job.output("text"), closing_text(comparisons, transfers, themes, folder, page))


def run_report(job: Job[None]) -> None:
    page = render_page(
        config=read_study(job.load("config", ResolvedConfig.load).config),
        comparisons=job.load_all("comparisons", Comparison.load),
        profiles=job.load_all("profiles", Profile.load),
        examples=job.load_all("examples", Examples.load),
        figures=_by_node(job, "figures", "figures", Path.read_bytes),
        profile_figures=_by_node(job, "profile_figures", "profile", Path.read_bytes),
        transfers=_by_node(job, "transfers", "transfer", Transfer.load),
        themes=_by_node(job, "themes", "themes", ThemeFindings.load),
        review_lists=_by_node(job, "lists", "themes", lambda path: path.read_text("utf-8")),
    )
    write_text(job.output("page"), page)


def run_provenance(job: Job[list[NodeKey]]) -> None:
    receipts = {key: read_receipt(job.paths.log(*key)) or Receipt() for key in job.spec}
    # The hashes come from the receipts, so that a table which the user has edited does not match.
    tables = {
        os.path.relpath(job.paths.of(*key)[name], job.paths.staged_folder): sha256
        for key, receipt in receipts.items()
        for name, sha256 in receipt.sha256.items()
    }
    checksums = job.load_all("checksums", Checksums.load)
    Provenance(
        config=job.load("config", ResolvedConfig.load).config,
        sha256={name: digest for sums in checksums for name, digest in sums.sha256.items()},
        versions=library_versions(),
        datasets={p.dataset: p.split for p in job.load_all("profiles", Profile.load)},
        platform=platform.platform(),
        code=code_version(),
        tables=dict(sorted(tables.items())),
    ).save(job.output("provenance"), indent=2)
    timings = [{"rule": key[0], "node": key[1], **vars(cost)} for key, cost in receipts.items()]
    columns = ("rule", "node", "seconds", "peak_memory_mb", "threads")
    write_text(job.output("timings"), csv_text(timings, columns))
