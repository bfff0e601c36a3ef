"""The developers' CUDA adapter for DPC++ builds with no GPU, and fits the pinned libsycl."""

import subprocess

from program import ROOT, skip_for_want_of_software

NM = ROOT / ".deps/sycl/bin/compiler/llvm-nm"


def runtime_symbols(library, which):
    """The kind of each of the Unified Runtime's symbols, by its name and version."""
    lines = subprocess.check_output([NM, "--dynamic", which, library], text=True).splitlines()
    symbols = (line.split()[-2:] for line in lines)
    return {name.replace("@@", "@"): kind for kind, name in symbols if name.startswith("ur")}


def test_the_adapter_has_every_function_that_libsycl_asks_for(tmp_path):
    folder = tmp_path / "to carry"
    command = [ROOT / "tools/sycl-cuda/build", folder, "--no-kernels"]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    if "DPC++ is not installed" in finished.stderr or "toolkit was not found" in finished.stderr:
        skip_for_want_of_software(finished.stderr)
    assert finished.returncode == 0, finished.stderr

    wanted = runtime_symbols(folder / "lib/libsycl.so.8", "--undefined-only")
    defined = runtime_symbols(folder / "lib/libur_loader.so.0", "--defined-only")
    assert wanted.keys() <= defined.keys()
    # A function whose parameters differ from the header's would leave its weak stand-in in place.
    implemented = {name.split("@")[0] for name, kind in defined.items() if kind == "T"}
    assert {"urEnqueueKernelLaunch", "urEventGetProfilingInfo", "urMemBufferCreate"} <= implemented
