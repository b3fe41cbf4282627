"""One load for gpu-check, on the first visible GPU. Usage: load.py KIND.

It repeats one step until it gets SIGTERM or its standard input ends. It prints a reply once it is
ready, and again for each line of input. A reply describes the steps since the previous one.
"""

from __future__ import annotations

import gc
import json
import os
import select
import signal
import sys
import time
from typing import Callable

import torch

DEVICE: str = "cuda"
REPLY_PREFIX: str = "gpu-check: "
INPUT_POLL_SECONDS: float = 0.01
LAUNCHES_PER_STEP: int = 32

# A step does some work, waits for the GPU, and returns the number of operations that it did.
Step = Callable[[], int]


def multiply() -> Step:
    """Keeps the GPU busy. float32 gives a steadier power than the tensor cores, which hit the cap."""
    a = torch.randn(4096, 4096, device=DEVICE)
    b = torch.randn(4096, 4096, device=DEVICE)
    product = torch.empty(4096, 4096, device=DEVICE)

    def step() -> int:
        for _ in range(4):
            torch.mm(a, b, out=product)
        torch.cuda.synchronize()
        return 1

    return step


def spin() -> Step:
    """Runs a kernel that only waits, as that of a stalled collective does."""

    def step() -> int:
        torch.cuda._sleep(500_000_000)  # clock cycles, so about a quarter of a second
        torch.cuda.synchronize()
        return 1

    return step


def train() -> Step:
    """Trains a small network on batches that come from the host."""
    model = torch.nn.Sequential(
        torch.nn.Linear(1024, 4096),
        torch.nn.ReLU(),
        torch.nn.Linear(4096, 4096),
        torch.nn.ReLU(),
        torch.nn.Linear(4096, 100),
    ).to(DEVICE)
    inputs = torch.randn(1024, 1024)
    labels = torch.randint(100, (1024,))

    def step() -> int:
        loss = torch.nn.functional.cross_entropy(model(inputs.to(DEVICE)), labels.to(DEVICE))
        model.zero_grad()
        loss.backward()
        # torch.optim would import the compiler, which is slow and needs a cache directory.
        with torch.no_grad():
            for parameter in model.parameters():
                assert parameter.grad is not None
                parameter.add_(parameter.grad, alpha=-0.001)
        torch.cuda.synchronize()
        return 1

    return step


def launch() -> Step:
    """Launches kernels that do almost nothing, so that the launch is what takes time."""
    counter = torch.zeros(1, device=DEVICE)

    def step() -> int:
        for _ in range(LAUNCHES_PER_STEP):
            counter.add_(1)
        torch.cuda.synchronize()
        return LAUNCHES_PER_STEP

    return step


def allocate() -> Step:
    """Takes memory from the driver and gives it back, with nothing left in PyTorch's cache."""

    def step() -> int:
        block = torch.empty(32 << 20, dtype=torch.uint8, device=DEVICE)
        del block
        torch.cuda.empty_cache()
        return 1

    step()
    if torch.cuda.max_memory_reserved() == 0 or torch.cuda.memory_reserved() != 0:
        raise RuntimeError("the allocations do not reach the driver")
    return step


LOADS: dict[str, Callable[[], Step]] = {
    "heavy": multiply,
    "light": multiply,
    "spin": spin,
    "train": train,
    "launch": launch,
    "allocate": allocate,
}


def pause(kind: str, step_seconds: float) -> None:
    if kind == "light":
        time.sleep(step_seconds)
    elif kind == "allocate":
        # An allocation takes a lock that the jobs on the other GPUs need too.
        time.sleep(0.001)


def reply(operations: int, seconds: float, longest_step: float) -> None:
    fields = {
        "torch": str(torch.__version__),
        "operations": operations,
        "seconds": seconds,
        "longest_step_seconds": longest_step,
    }
    print(REPLY_PREFIX + json.dumps(fields), flush=True)


def run_until_input(kind: str, step: Step) -> bool:
    """Repeats the step until there is input, and replies. Returns False at the end of the input."""
    operations = 0
    longest_step = 0.0
    begin = time.perf_counter()
    next_poll = begin
    while True:
        step_begin = time.perf_counter()
        operations += step()
        now = time.perf_counter()
        longest_step = max(longest_step, now - step_begin)
        pause(kind, now - step_begin)
        if now >= next_poll:
            next_poll = now + INPUT_POLL_SECONDS
            readable, _, _ = select.select([sys.stdin], [], [], 0)
            if readable:
                break
    if not os.read(sys.stdin.fileno(), 1):
        return False
    reply(operations, time.perf_counter() - begin, longest_step)
    return True


def main() -> None:
    kind = sys.argv[1]
    # Exit between two calls, so that CUDA shuts down in order.
    signal.signal(signal.SIGTERM, lambda _signal, _frame: sys.exit(0))
    if not torch.cuda.is_available():
        sys.exit(f"PyTorch {torch.__version__} cannot use CUDA here")
    step = LOADS[kind]()
    step()  # the first one loads the kernels
    gc.disable()  # a collection would look like a stall
    reply(0, 0.0, 0.0)
    while run_until_input(kind, step):
        pass


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        # PyTorch adds several lines of general advice to the cause.
        sys.exit(str(error).partition("\n")[0])
