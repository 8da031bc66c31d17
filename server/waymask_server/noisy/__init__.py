"""Noisy queries on a closed epoch: the only kind that a collector answers."""
