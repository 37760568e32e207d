"""Runs a function on several CPU ranks."""

import os
import socket

import torch
from torch import multiprocessing


def as_rank(rank, count, port, function, arguments):
    os.environ.update(
        RANK=str(rank),
        WORLD_SIZE=str(count),
        MASTER_ADDR="127.0.0.1",
        MASTER_PORT=str(port),
        GLOO_SOCKET_IFNAME=socket.if_nameindex()[0][1],  # loopback
        FREERUN_DEVICE="cpu",
    )
    torch.set_num_threads(1)
    function(*arguments)


def on_ranks(count, function, *arguments):
    """`function` must come from a module that a new process can import."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    multiprocessing.spawn(as_rank, (count, port, function, arguments), nprocs=count)
