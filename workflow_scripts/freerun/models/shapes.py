"""Few and regular shapes: a CPU compiles a bf16 product for each new one, and a GPU likes tiles."""

from torch import Tensor
from torch.nn import functional

TOKEN_MULTIPLE = 64


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def filled_size(tokens: int, spare: int = 1) -> int:
    return round_up(tokens + spare, TOKEN_MULTIPLE)


def with_filler(vectors: Tensor, spare: int = 1) -> Tensor:
    """Vectors [N, D] followed by at least `spare` zero vectors, up to a round number."""
    missing = filled_size(len(vectors), spare) - len(vectors)
    return functional.pad(vectors, (0, 0, 0, missing)) if missing else vectors
