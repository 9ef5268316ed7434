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

# What the key `metric` may name, each with the sign that makes a higher value the better one.
DECIDING = {"auc": 1, "accuracy": 1, "rmse": -1}
