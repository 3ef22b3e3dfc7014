"""The commands that start, watch and steer Gauntlet runs."""
