"""From a study file to a plan of keyed jobs, their store, and its readable view."""
