"""Hugging Face encoder-decoders behind the model interface, and models to start from."""
