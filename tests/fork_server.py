"""Runs Python programs in forks of one process, which imports PyTorch only once.

`fork_server.py SOCKET` serves. `fork_server.py SOCKET ARGUMENT...` acts like `python ARGUMENT...`
for `-m MODULE`, `-c CODE` or a script, with the caller's working directory, environment and
standard streams, and ends with the program's exit code or signal. It does not forward signals.

Only libraries are preloaded, so each program still imports fewglot itself.
"""

import json
import os
import socket
import sys
from pathlib import Path
lazy import gc
lazy import importlib
lazy import multiprocessing
lazy import runpy
lazy import socketserver

lazy import numpy as np
lazy import torch

PRELOADED_MODULES = [
    "cyclopts",
    "fastapi",
    "jinja2",
    "rich.progress",
    "sacrebleu",
    "scipy.optimize",
    "torch._dynamo",  # PyTorch's optimisers import it
    "transformers.models.bert.modeling_bert",
]


def run_program(descriptors, working_directory, environment, arguments):
    """Give this fork the state of a new process, and run `python ARGUMENT...` in it."""
    for stream_number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, stream_number)
    sys.stdin, sys.stdout, sys.stderr = map(os.fdopen, range(3), "rww", (-1, -1, 1), strict=True)
    os.chdir(working_directory)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    if thread_count := environment.get("OMP_NUM_THREADS"):
        torch.set_num_threads(int(thread_count))
    torch.seed()
    np.random.seed()
    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    elif arguments[0] == "-c":
        sys.argv = ["-c", *arguments[2:]]
        exec(arguments[1], {"__name__": "__main__"})
    else:
        sys.argv = arguments
        runpy.run_path(arguments[0], run_name="__main__")


def handle_request(connection, *_):
    """Run the requested program in a child process, and reply with its exit code."""
    _, descriptors, *_ = socket.recv_fds(connection, 1, 3)
    request = json.loads(connection.makefile().readline())
    context = multiprocessing.get_context("fork")
    process = context.Process(target=run_program, args=(descriptors, *request))
    process.start()
    process.join()
    connection.sendall(f"{process.exitcode}\n".encode())


def serve_requests(address):
    gc.disable()
    for name in PRELOADED_MODULES:
        importlib.import_module(name)
    gc.freeze()  # or a collection in a fork would copy every page of these modules
    gc.enable()
    with socketserver.ForkingUnixStreamServer(address, handle_request) as server:
        print("ready", flush=True)
        server.serve_forever()


def send_request(address, arguments):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"\0"], [0, 1, 2])
        request = str(Path.cwd()), dict(os.environ), arguments
        connection.sendall(f"{json.dumps(request)}\n".encode())
        exit_code = int(connection.makefile().readline())
    if exit_code < 0:
        os.kill(os.getpid(), -exit_code)
    sys.exit(exit_code)


if __name__ == "__main__":
    _, socket_address, *python_arguments = sys.argv
    if python_arguments:
        send_request(socket_address, python_arguments)
    else:
        serve_requests(socket_address)
