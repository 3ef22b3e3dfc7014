"""The judge: its rungs, the ladder that asks them, and the gate of each turn."""
