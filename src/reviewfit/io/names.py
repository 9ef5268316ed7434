"""The values allowed for `format`. Standard library only, because the plan uses it."""

FORMATS: tuple[str, ...] = (
    "csv",
    "tsv",
    "xlsx",
    "parquet",
    "jsonl",
    "python",
    "json",
    "multidomain",
    "counts",
    "xml",
    "snap",
    "fasttext",
    "aclimdb",
    "lines",
)
