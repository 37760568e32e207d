"""Scores of translations and summaries, and the significance of their differences."""
