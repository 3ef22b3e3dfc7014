"""The phases of a Gauntlet plan, and the phase_lint step."""
