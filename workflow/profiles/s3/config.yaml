# snakemake --workflow-profile workflow/profiles/s3 --executor EXECUTOR --default-storage-prefix s3://BUCKET
# For jobs that share no file system, as on Kubernetes or a batch service. Needs `pip install '.[s3]'`
# here and in the jobs' image, and the executor's plugin. See docs/clusters.md.
default-storage-provider: s3
shared-fs-usage: none
job-deploy-sources: true
jobs: 100
rerun-incomplete: true

# A job that fails, or whose machine does, is submitted again with twice the memory and time.
retries: 2

# A job asks for up to 8 cores. Lower that if your machines have fewer.
# max-threads: 4

# Name your own here, to spare the options.
# executor: kubernetes
# container-image: registry.example.org/reviewfit
# default-storage-prefix: s3://my-bucket
# storage-s3-endpoint-url: https://s3.example.org

# Jobs of a few seconds share a machine.
groups:
  evaluate: scoring
  figures: drawing
  profile: drawing
group-components:
  scoring: 2
  drawing: 2
