"""What is stored of trials, and what can be concluded from it."""
