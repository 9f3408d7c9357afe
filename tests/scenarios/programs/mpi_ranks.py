import sys
import time

from mpi4py import MPI

world, mode = MPI.COMM_WORLD, sys.argv[1]
world.barrier()
if world.rank == 0:
    print("begun", flush=True)

if mode == "all_receive":
    world.recv()
elif mode == "mismatch":
    world.allreduce(1) if world.rank else world.bcast(None, root=1)
elif mode == "one_raises":
    if world.rank == 0:
        raise ValueError("no such input")
    world.recv(source=0)
elif mode == "allreduce":
    while True:
        world.allreduce(1)
elif mode == "broadcasts":
    while True:
        if world.rank == 0:
            time.sleep(float(sys.argv[2]))
        world.bcast(None)
