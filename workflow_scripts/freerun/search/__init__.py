"""Beam search, greedy search and sampling, written once for every model."""
