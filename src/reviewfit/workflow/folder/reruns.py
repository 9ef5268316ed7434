"""The rule that decides which jobs run.

A node is up to date if its outputs exist, its receipt has the node's current fingerprint, and its
internal files match the receipt's checksums. Timestamps play no part. Receipts are in the output
folder, so the rule gives the same answer from any working folder, and without .snakemake/.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from reviewfit.workflow.folder.receipts import Receipt
from reviewfit.workflow.plan.digests import DigestCache, crc32_of
from reviewfit.workflow.plan.nodes import NodeKey, Nodes, digest
from reviewfit.workflow.plan.table import STAGES

# Digests of a node's `data`, `settings` and `code`. They are separate because Snakemake's option
# `--rerun-triggers` chooses among them.
Fingerprint = dict[str, str]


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
    return [
        path
        for name, path in outputs.items()
        if name in receipt.crc32
        and os.path.isfile(path)
        and cache.of(Path(path), crc32_of) != receipt.crc32[name]
    ]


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
