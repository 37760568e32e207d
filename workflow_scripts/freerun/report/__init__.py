"""The tables and figures of a study, made from stored scores."""
