"""From rows to a dataset: labels, the account of rows, copies and splits."""
