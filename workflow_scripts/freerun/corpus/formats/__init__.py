"""One reader a file format. Each streams, and names the file and line of a fault."""
