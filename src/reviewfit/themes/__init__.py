"""What reviewers complain of, what that costs, where, and since when."""
