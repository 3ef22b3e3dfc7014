"""The judge's model rung: weighs the calls that no rule decides."""
