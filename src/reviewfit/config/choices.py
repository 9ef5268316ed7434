"""The allowed values of the keys that take a name. Tables in the library implement them."""

from typing import Literal, get_args

_TableFormat = Literal["csv", "tsv", "xlsx", "parquet", "arrow"]
_RecordFormat = Literal["jsonl", "python", "json", "xml"]
_CorpusFormat = Literal["multidomain", "counts", "snap", "fasttext", "aclimdb", "lines"]
FormatName = Literal[_TableFormat, _RecordFormat, _CorpusFormat]
FORMATS = get_args(FormatName)
DateOrder = Literal["day_first", "month_first", "year_first"]
Match = Literal["meaning", "words"]
Quotes = Literal["masked", "full", "none"]
Period = Literal["auto", "year", "quarter", "month"]
Neutral = Literal["drop", "keep"]
Duplicates = Literal["together", "drop", "ignore"]
StopListName = Literal[
    "none", "english", "german", "french", "spanish", "italian", "portuguese", "dutch", "chinese"
]
PresetName = Literal["regression", "tfidf", "nb-logistic", "embedding"]
Rare = Literal["drop", "bin"]
SelectionName = Literal["mi", "chi2", "frequency"]
TermFrequency = Literal["length", "count", "binary", "log"]
ScalingName = Literal["none", "idf", "idf_raw", "l2", "minmax", "standard", "nb"]
RowNorm = Literal["none", "l2"]
LossName = Literal["squared", "logistic", "multinomial"]
PenaltyName = Literal["l2norm", "ridge", "l1", "elasticnet"]
ClassWeight = Literal["none", "balanced"]
Task = Literal["rating", "multiclass"]
SolverName = Literal["exact", "gd", "sgd"]
Precision = Literal["auto", "int8", "float32"]
BlendWeights = Literal["learned", "equal"]
_RatingMetric = Literal["rating_rmse", "rating_mae", "rating_accuracy", "rating_f1"]
MetricName = Literal["auc", "accuracy", "rmse", _RatingMetric, "f1", "negative_f1", "log_loss"]
MULTICLASS_METRICS = ("accuracy", "f1", "log_loss")
NEWEST_TOKENIZER = 2  # the versions of the token rules count from 1
ScoreUnit = Literal["label", "probability", "log_odds"]
FigureFormat = Literal["png", "svg", "pdf"]
FIGURE_FORMATS = get_args(FigureFormat)

# What `columns` may list besides the experiment keys. Metric columns are named as in the CSV files.
TABLE_METRICS = (
    *get_args(MetricName),
    *("lift", "average_precision", "negative_lift", "negative_average_precision"),
)
METRIC_COLUMNS = ("{}", "val_{}", "{}_interval", "{}_low", "{}_high", "{}_sd")
BASELINE_COLUMNS = (*(f"difference{end}" for end in ("", "_interval", "_low", "_high")), "p_value")
OTHER_COLUMNS = (
    *("name", "point", "n_train", "n_features", "n_nonzero", "lambda_value", "iterations"),
    *("status", "weight_norm", "unpenalised_weight_norm", "condition_number", "notes"),
)
