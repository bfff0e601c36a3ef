"""Compiles a file with NVRTC or hiprtc, given only a target and in-memory headers; prints the log.

usage: compile.py nvrtc|hiprtc LIBRARY SOURCE TARGET_FLAG OUTPUT
"""

import ctypes
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"


def strings(texts):
    return (ctypes.c_char_p * len(texts))(*(text.encode() for text in texts))


def main(api, library_path, source, target_flag, output):
    library = ctypes.CDLL(library_path)
    program = ctypes.c_void_p()

    def fetch(name):
        size = ctypes.c_size_t()
        library[f"{api}Get{name}Size"](program, ctypes.byref(size))
        contents = ctypes.create_string_buffer(size.value)
        library[f"{api}Get{name}"](program, contents)
        return contents.raw

    ours = (INCLUDE / "isotach/vec.hpp", *INCLUDE.glob("isotach/vec/*.hpp"))
    headers = {path.relative_to(INCLUDE).as_posix(): path.read_text() for path in ours}
    headers["formulas.hpp"] = (HERE / "formulas.hpp").read_text()
    library[f"{api}CreateProgram"](
        ctypes.byref(program),
        Path(source).read_bytes(),
        Path(source).name.encode(),
        len(headers),
        strings(headers.values()),
        strings(headers.keys()),
    )
    # NVRTC's default is C++17 already, but hiprtc's may be C++14.
    flags = [target_flag] if api == "nvrtc" else [target_flag, "-std=c++17"]
    status = library[f"{api}CompileProgram"](program, len(flags), strings(flags))
    print(fetch("ProgramLog").rstrip(b"\0").decode())
    if status == 0:
        Path(output).write_bytes(fetch("CUBIN" if api == "nvrtc" else "Code"))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
