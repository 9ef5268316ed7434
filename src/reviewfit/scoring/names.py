"""The metrics' column names, and their titles."""

SCORE_METRICS = {
    "auc": "AUC",
    "rmse": "RMSE",
    "lift": "1% lift",
    "accuracy": "accuracy",
    "average_precision": "average precision",
    "negative_lift": "1% lift, negative class",
    "negative_average_precision": "average precision, negative class",
}
RATING_METRICS = {
    "rating_rmse": "rating RMSE",
    "rating_mae": "rating MAE",
    "rating_accuracy": "rating accuracy",
    "rating_f1": "rating F1",
}
METRICS = SCORE_METRICS | RATING_METRICS

# What the key `metric` may name, each with the sign that makes a higher value the better one.
DECIDING = {
    "auc": 1,
    "accuracy": 1,
    "rmse": -1,
    "rating_rmse": -1,
    "rating_mae": -1,
    "rating_accuracy": 1,
    "rating_f1": 1,
}
