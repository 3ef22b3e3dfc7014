"""Moving a run forward: steps, the drive loop and the lifecycle verbs."""
