# reviewfit: fit a grid of sparse linear models to rated reviews. See README.md.

import sys
from pathlib import Path

HERE = Path(workflow.snakefile).resolve().parent
if (HERE / "src" / "reviewfit").is_dir():  # a checkout runs its own code
    sys.path.insert(0, str(HERE / "src"))

from reviewfit.workflow.rules import StudyRules

# A config from --configfile or from a parent workflow stands alone.
if not workflow.config_settings.configfiles and "datasets" not in config:
    if Path("config.yaml").exists():

        configfile: "config.yaml"

    elif workflow.modifier.is_main_snakefile():

        configfile: str(HERE / "config.yaml")


# The study expands the config into nodes. The wildcard `node` names one, and these give a rule what
# differs from node to node: see docs/architecture.md.
study = StudyRules(config, workflow)
OUT = study.folder
parent, parents, data_of = study.parent, study.parents, study.data_of
spec_of, code_of = study.spec_of, study.code_of
threads_of, resources_of = study.threads_of, study.resources_of


report: "workflow/report/workflow.rst"


wildcard_constraints:
    node="[^/]+",


rule all:
    default_target: True
    input:
        study.targets,


include: "workflow/rules/corpus.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/outputs.smk"
include: "workflow/rules/themes.smk"
include: "workflow/rules/study.smk"


study.bind(rules)


onstart:
    study.hooks.start()


onsuccess:
    study.hooks.succeed()


onerror:
    study.hooks.fail()
