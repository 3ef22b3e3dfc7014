"""The lowest layer: errors, hook specs, and the types that plugins exchange."""
