# snakemake --workflow-profile workflow/profiles/slurm --configfile STUDY
# Needs `pip install '.[slurm]'`, and a file system that all nodes share. Every rule asks for its
# own threads, memory, disk and time. The smallest rules run where Snakemake does.
executor: slurm
jobs: 100
latency-wait: 60
rerun-incomplete: true

# A job that fails, or whose node does, is submitted again with twice the memory and time. SLURM
# must not requeue it as well, or two jobs could write the same files.
retries: 2
slurm-no-requeue: true

# A job asks for up to 8 cores. Lower that if your nodes have fewer.
# max-threads: 4

# Name your partition and account here, if the cluster has no default for you.
# default-resources:
#   slurm_partition: main
#   slurm_account: mine

# Jobs of a few seconds share an allocation.
groups:
  evaluate: scoring
  figures: drawing
  profile: drawing
group-components:
  scoring: 2
  drawing: 2
