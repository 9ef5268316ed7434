"""What fitted models show: comparisons, transfer, terms and examples."""
