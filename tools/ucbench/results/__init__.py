"""Boots to typed runs, probes and L1TF rows, pooled by subject."""
