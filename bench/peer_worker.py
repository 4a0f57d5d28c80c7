"""Keeps one workload's peers loaded, and times the one that each line of standard input names.

    echo torch-bf16 | python bench/peer_worker.py tiny-classify FOLDER

Each answer is a line of JSON. FOLDER keeps the exported models.
"""

import ctypes
import json
import logging
import os
import re
import sys
import time
import warnings
from pathlib import Path

import peer_exported
import peer_torch
from workloads import WORKLOADS, Workload

LEAST_SECONDS = 1


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def keep_freed_memory() -> None:
    """glibc returns large blocks to the system, so every tensor faults its pages in anew. dnavit pools its own."""
    trim_threshold, top_pad, mmap_max = -1, -2, -4
    for setting, value in {trim_threshold: -1, top_pad: 64 << 20, mmap_max: 0}.items():
        ctypes.CDLL(None).mallopt(setting, value)


def prepare(peer: str, work: Workload, folder: Path) -> peer_torch.Job:
    runtime, precision = peer.split("-")
    if runtime != "torch.lean":
        keep_freed_memory()
    if runtime == "onnxruntime":
        return peer_exported.onnx_runtime(work, precision, folder)
    if runtime == "openvino":
        return peer_exported.open_vino(work, precision, folder)
    make = peer_torch.classifying if work.task == "classify" else peer_torch.training
    return make(work, precision, runtime == "torch.compile")


def jobs_per_second(job: peer_torch.Job) -> float:
    start, done = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < LEAST_SECONDS:
        job()
        done += 1
    return done / elapsed


def main() -> None:
    work, folder = WORKLOADS[sys.argv[1]], Path(sys.argv[2])
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    idle_megabytes = peak_megabytes()
    jobs: dict[str, peer_torch.Job] = {}
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)  # what the libraries print is no answer
        for peer in map(str.strip, sys.stdin):
            if peer not in jobs:
                jobs[peer] = prepare(peer, work, folder)
                jobs[peer]()
            rate = work.items * jobs_per_second(jobs[peer])
            answer = {"rate": rate, "megabytes": peak_megabytes(), "idle_megabytes": idle_megabytes}
            print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
