"""Runs the program under test as a user would, and checks what every run must keep to."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ISOTACH_PROGRAM") or ROOT / "build" / "isotach").absolute()
BAD_INPUT = 2
NO_DEVICE = 3

# The Vulkan loader reads the first of these since version 1.3.207, and the second before it.
NO_VULKAN_DRIVER = {"VK_DRIVER_FILES": "/nonexistent", "VK_ICD_FILENAMES": "/nonexistent"}

# For a run on every device, whose sizes would each have SYCL compile for seconds.
NO_SYCL = {"ISOTACH_SYCL_COMPILER": "/nonexistent/icpx", "ISOTACH_SYCL_BUNDLE": ""}


def skip_for_want_of_software(reason):
    if os.environ.get("ISOTACH_TEST_ALL"):
        pytest.fail(reason)
    pytest.skip(f"not installed: {reason}")


class Isotach:
    """The program, working in a folder of its own."""

    def __init__(self, folder, cache):
        self.folder = folder
        self.environment = {**os.environ, "ISOTACH_CACHE": str(cache)}
        self.environment.pop("ISOTACH_DEVICE", None)

    def run(self, *arguments, env=None, program=PROGRAM, **options):
        return subprocess.run(
            [program, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment | (env or {}),
            timeout=300,
            check=False,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
        )

    def output(self, *arguments, **options):
        """The stdout of a run that must succeed."""
        finished = self.run(*arguments, **options)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    def text(self, *arguments, **options):
        return self.output(*arguments, **options).decode()

    def json(self, *arguments, **options):
        return json.loads(self.output(*arguments, "--json", "-", **options))

    def refuses(self, *arguments, saying, code=BAD_INPUT, **options):
        """The run must fail with one message, which has a remedy, and must touch no file."""
        before = self.files()
        finished = self.run(*arguments, **options)
        assert finished.returncode == code, finished.stderr
        assert not finished.stdout
        # Drivers write to stderr too.
        lines = finished.stderr.decode().splitlines()
        (message,) = (line for line in lines if line.startswith("isotach: "))
        assert "; " in message
        for phrase in saying:
            assert phrase in message
        assert self.files() == before

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

    def save(self, **arrays):
        for name, array in arrays.items():
            np.save(self.folder / f"{name}.npy", array)

    def load(self, name):
        return np.load(self.folder / name)

    def gemm(self, a, b, *flags, c=None, device="cpu", **options):
        self.save(a=a, b=b)
        if c is not None:
            self.save(c=c)
            flags += ("--c", "c.npy")
        command = ("gemm", "a.npy", "b.npy", "-o", "out.npy", "--device", device)
        assert self.output(*command, *flags, **options) == b""
        return self.load("out.npy")
