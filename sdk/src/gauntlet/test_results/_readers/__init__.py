"""One module for each format in which test runners give their results."""
