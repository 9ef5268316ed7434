"""The metrics' column names, and their titles."""

METRICS = {
    "auc": "AUC",
    "rmse": "RMSE",
    "lift": "1% lift",
    "accuracy": "accuracy",
    "average_precision": "average precision",
    "negative_lift": "1% lift, negative class",
    "negative_average_precision": "average precision, negative class",
}
