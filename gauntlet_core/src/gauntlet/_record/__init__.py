"""What a run remembers: the journal, the state folded from it, and what may happen next."""
