"""The model interface and the networks behind it."""
