"""A network namespace with loopback alone. torchrun's store and Slurm's srun listen on every interface they see."""

import contextlib
import os
import subprocess

# With no second address, getaddrinfo takes the machine to have no IPv4 at all.
SET_UP = "ip link set lo up && ip addr add 127.0.0.2/8 dev lo && hostname localhost && echo up && exec cat"
SYSTEM_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"


@contextlib.contextmanager
def private_network():
    """Gives the words that run a command inside it."""
    is_root = os.geteuid() == 0
    command = ["unshare", *([] if is_root else ["--map-root-user"]), "--net", "--uts", "sh", "-c", SET_UP]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={"PATH": SYSTEM_PATH}) as holder:
        assert holder.stdout.readline() == b"up\n", "cannot make a network namespace"
        user = [] if is_root else ["--user", "--preserve-credentials"]
        yield ["nsenter", f"--target={holder.pid}", *user, "--net", "--uts", "--"]
