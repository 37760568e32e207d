"""Compare cures for exposure bias on your own data."""

__version__ = "0.1.0"
