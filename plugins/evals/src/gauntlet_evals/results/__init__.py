"""Stored trial results, and the statistics computed from them."""
