"""From rows to a dataset: labels, counts of dropped rows, copies and splits."""
