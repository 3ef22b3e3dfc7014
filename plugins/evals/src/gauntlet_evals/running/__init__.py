"""Plans a cycle and sends its trials to an executor. This runs in the `gauntlet eval` process."""
