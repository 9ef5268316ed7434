"""The objective, and the solvers that minimise it. They see the data only through `Design`."""
