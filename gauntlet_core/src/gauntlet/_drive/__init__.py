"""The loop that runs steps, and the verbs that act on a run."""
