"""A stand-in for the parts of PyTorch that gpu-check's load.py uses.

While a process uses CUDA, it shows in the fake driver's scenario and in the fake nvidia-smi, under
a PID of another namespace. It appends "KIND UUID PID" to $FAKE_TORCH_LOG as it starts.
$FAKE_TORCH_FAULT may be "KIND crash" or "KIND hang".
"""

from __future__ import annotations

import atexit
import contextlib
import os
import signal
import sys
import time
from types import SimpleNamespace
from typing import Callable

__version__: str = "0.0+fake"

KIND: str = sys.argv[1]
UUID: str = os.environ["CUDA_VISIBLE_DEVICES"]
DRIVER_PID: int = os.getpid() % 1_000_000 + 3_000_000
STALL_SECONDS: float = 0.15

uint8: str = "uint8"
no_grad = contextlib.nullcontext


def edit(variable: str, change: Callable[[str], str]) -> None:
    path = os.environ[variable]
    with open(path) as old, open(f"{path}.{DRIVER_PID}", "w") as new:
        new.write(change(old.read()))
    os.replace(new.name, path)


def add_while_running(variable: str, lines: str) -> None:
    block = f"\n{lines}\n"
    edit(variable, lambda text: text + block)
    atexit.register(edit, variable, lambda text: text.replace(block, ""))


def count_driver_starts() -> int:
    with open(os.environ["FAKE_GPU_LOG"], "rb") as log:
        return log.read().count(b"nvmlInit_v2")


class Tensor:
    """It stands for a module too."""

    def __init__(self, *_args: object, **_options: object) -> None:
        self.grad = self

    def __call__(self, *_args: object, **_options: object) -> Tensor:
        return self

    to = add_ = backward = zero_grad = __call__

    def parameters(self) -> list[Tensor]:
        return [self]


class Cuda:
    def __init__(self) -> None:
        self.reserved = 0
        self.max_reserved = 0
        self.driver_starts = count_driver_starts()

    def is_available(self) -> bool:
        with open(os.environ["FAKE_TORCH_LOG"], "a") as log:
            print(KIND, UUID, os.getpid(), file=log)
        fault = os.environ.get("FAKE_TORCH_FAULT")
        if fault == f"{KIND} crash":
            raise RuntimeError("CUDA error: out of memory")
        if fault == f"{KIND} hang":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            time.sleep(600)
        # The light load rests for half of its time, so it does a third of the work.
        sm = 33 if KIND == "light" else 66
        gpu = int(UUID[-12:])
        add_while_running("FAKE_GPU_SCENARIO", f"[gpu {gpu}]\nprocess compute {DRIVER_PID} 500\nsample {DRIVER_PID} {sm} 10")
        add_while_running("FAKE_SMI", f"uuid={UUID}\napp={DRIVER_PID}, 500 MiB\npmon -c 1={DRIVER_PID} C {sm} 10 - - - - python3")
        return True

    def synchronize(self) -> None:
        time.sleep(0.02)

    def _sleep(self, _cycles: int) -> None:
        pass

    def allocate(self, *_args: object, **_options: object) -> Tensor:
        self.reserved = 1
        self.max_reserved = 1
        return Tensor()

    def empty_cache(self) -> None:
        """Stalls once after each start of the driver."""
        self.reserved = 0
        starts = count_driver_starts()
        time.sleep(STALL_SECONDS if starts > self.driver_starts else 0.01)
        self.driver_starts = starts

    def memory_reserved(self) -> int:
        return self.reserved

    def max_memory_reserved(self) -> int:
        return self.max_reserved


cuda = Cuda()
empty = cuda.allocate
randn = randint = zeros = mm = Tensor
nn = SimpleNamespace(Sequential=Tensor, Linear=Tensor, ReLU=Tensor, functional=SimpleNamespace(cross_entropy=Tensor))
