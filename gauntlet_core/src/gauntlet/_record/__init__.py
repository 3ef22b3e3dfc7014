"""What a run stores: its journal, the state built from it, and its files."""
