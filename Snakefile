# reviewfit: fit a grid of sparse linear models to rated reviews. See README.md.

import sys
from pathlib import Path

HERE = Path(workflow.snakefile).resolve().parent
if (HERE / "src" / "reviewfit").is_dir():  # a checkout runs its own code
    sys.path.insert(0, str(HERE / "src"))

from reviewfit.workflow.engine.rules import default_configfile, study_rules

CONFIGFILE = default_configfile(config, workflow, HERE)
if CONFIGFILE:

    configfile: CONFIGFILE


# The study expands the config into nodes, and the wildcard `node` names one of them. These
# functions give a rule each node's inputs and resources: see docs/architecture.md.
study = study_rules(config, workflow)
OUT = study.folder
parent, parents, data_of = study.parent, study.parents, study.data_of
threads_of, resources_of = study.threads_of, study.resources_of


report: "workflow/report/workflow.rst"


wildcard_constraints:
    node="[^/]+",


rule all:
    default_target: True
    input:
        study.targets,


include: "workflow/rules/sources.smk"
include: "workflow/rules/corpus.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/encoder.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/themes.smk"
include: "workflow/rules/outputs.smk"
include: "workflow/rules/study.smk"


study.bind(rules, lambda: checkpoints.hash_data.get())


onstart:
    study.start()


onsuccess:
    study.succeed()


onerror:
    study.fail()
