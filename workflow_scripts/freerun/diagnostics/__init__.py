"""Measures of how much a trained model suffers from reading its own outputs."""
