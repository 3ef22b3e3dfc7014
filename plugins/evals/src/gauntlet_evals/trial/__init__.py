"""The worker's side: one trial, from the bytes of its job to the bytes of its outcome."""
