"""The jobs' receipts, and the rule that decides from them which jobs run.

A receipt is a job's log: what the job cost and was computed from, or why it failed. A node is up to
date if its outputs exist, its receipt has the node's current fingerprint, and its internal files
match the receipt's checksums. Timestamps play no part. Receipts are in the output folder, so the
rule gives the same answer from any working folder, and without .snakemake/.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from reviewfit.files import DigestCache, crc32_of, write_text
from reviewfit.workflow.plan.nodes import NodeKey, Nodes, digest
from reviewfit.workflow.plan.table import STAGES

Facts = dict[str, dict[str, str]]
# Digests of a node's `data`, `settings` and `code`. They are separate because Snakemake's option
# `--rerun-triggers` chooses among them.
Fingerprint = dict[str, str]


@dataclass(frozen=True)
class Receipt:
    seconds: float | None = None
    peak_memory_mb: int | None = None
    threads: int | None = None
    sizes: dict[str, int] = field(default_factory=dict)  # of the outputs, by name
    crc32: dict[str, str] = field(default_factory=dict)  # of the internal outputs
    sha256: dict[str, str] = field(default_factory=dict)  # of the tables, for provenance.json
    made_from: dict[str, str] = field(default_factory=dict)  # the fingerprint: see reruns.py
    facts: Facts = field(default_factory=dict)  # what a job found out for the plan, by location
    error: str | None = None  # a message for the user
    traceback: str | None = None

    def save(self, path: Path) -> None:
        entries = {name: value for name, value in asdict(self).items() if value}
        write_text(path, json.dumps(entries) + "\n")


def read_receipt(path: str | Path) -> Receipt | None:
    """Return None if the file is missing, or if no release of reviewfit wrote it."""
    try:
        entries = dict(json.loads(Path(path).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    succeeded = "made_from" in entries or entries.keys() >= {"peak_memory_mb", "sizes"}
    failed = entries and entries.keys() <= {"error", "traceback"}
    known = entries.keys() & {entry.name for entry in fields(Receipt)}
    return Receipt(**{name: entries[name] for name in known}) if succeeded or failed else None


def compute_fingerprints(nodes: Nodes, versions: Mapping[str, str]) -> dict[NodeKey, Fingerprint]:
    """Return every node's fingerprint. `versions` has each rule's code version."""
    fingerprints: dict[NodeKey, Fingerprint] = {}
    for key, node in nodes.items():
        parents = [fingerprints[parent] for parent in node.parent_keys]
        settings = node.digest
        if not STAGES[node.rule].costly:  # specs contain the data's paths, and digests do not
            settings = digest([settings, node.spec, sorted(p["settings"] for p in parents)])
        code = digest([versions[node.rule], sorted({parent["code"] for parent in parents})])
        fingerprints[key] = {"data": node.data_digest, "settings": settings, "code": code}
    return fingerprints


def damaged_files(receipt: Receipt, outputs: Mapping[str, str], cache: DigestCache) -> list[str]:
    """Return the node's outputs that exist but differ from what the job wrote."""
    checked = ((outputs[name], crc32) for name, crc32 in receipt.crc32.items() if name in outputs)
    existing = ((path, crc32) for path, crc32 in checked if os.path.isfile(path))
    return [path for path, crc32 in existing if cache.of(Path(path), crc32_of) != crc32]


def nodes_to_run(nodes: Nodes, due: set[NodeKey], requested: set[NodeKey]) -> set[NodeKey]:
    """Return the nodes that are out of date (`due`) or forced (`requested`), and their descendants.

    A costly node is spared if the only jobs above it are cheap ones that are due. Its own
    fingerprint shows that they will give it the same input, as when the data was only moved.
    """
    affected: set[NodeKey] = set()  # without sparing any node
    recomputed: set[NodeKey] = set()  # forced or costly work, and everything below it
    running: set[NodeKey] = set()
    spare = True
    for key, node in nodes.items():
        parents, costly = node.parent_keys, STAGES[node.rule].costly
        must_run = key in due or key in requested
        if must_run or parents & affected:
            affected.add(key)
        if key in requested or (must_run and costly) or parents & recomputed:
            recomputed.add(key)
        if must_run or key in recomputed or (parents & running and not costly):
            running.add(key)
        # Snakemake overlooks a job that must run if only spared nodes connect it to another one.
        if must_run and parents & affected and not parents & running:
            spare = False
    return running if spare else affected
