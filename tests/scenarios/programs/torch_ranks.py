"""Two ranks under torchrun each wait for the other to send."""

import os
import socket
import sys

if "RANK" not in os.environ:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with socket.create_server(("127.0.0.1", 0)) as free:
        options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    os.execv(sys.executable, [sys.executable, "-m", "torch.distributed.run", *options, __file__])

import torch
import torch.distributed as dist


def fetch_weights():
    dist.recv(torch.zeros(1), src=1)


def fetch_gradients():
    dist.recv(torch.zeros(1), src=0)


dist.init_process_group("gloo")
(fetch_gradients if dist.get_rank() else fetch_weights)()
