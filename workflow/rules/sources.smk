rule download:
    """Fetch a URL."""
    output:
        file=OUT / "nodes/download/{node}.data",
    log:
        local(OUT / "logs/download/{node}.log"),
    localrule: True
    resources:
        **resources_of("download"),
    message:
        "download {wildcards.node}"
    run:
        study.run("download", wildcards, input, output, threads, log)


checkpoint hash_data:
    """Hash downloads and generated reviews, so that later nodes are named after their content."""
    input:
        data=data_of("hash_data"),
        downloads=parents(rules.download.output.file),
    output:
        hashes=OUT / "nodes/hashes.json",
    log:
        local(OUT / "logs/hash_data.log"),
    resources:
        **resources_of("hash_data"),
    message:
        "hash_data"
    run:
        study.run("hash_data", wildcards, input, output, threads, log)
