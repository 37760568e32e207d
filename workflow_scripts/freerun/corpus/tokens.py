"""The special tokens of the vocabularies that freerun learns."""

PAD, UNK, BOS, EOS = 0, 1, 2, 3
