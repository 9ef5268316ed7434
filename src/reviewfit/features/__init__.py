"""From counts to a design matrix: statistics, selection and weighting."""
