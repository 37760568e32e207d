"""From a download or a user's files to cleaned text, subwords and arrays."""
