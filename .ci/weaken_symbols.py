"""Makes the GNU-unique symbols of 64-bit shared libraries weak: weaken_symbols.py LIBRARY...

The dynamic linker keeps one definition of a unique symbol in a process, whatever its version and
however privately its library was loaded. Two releases of LLVM, such as lavapipe's and PoCL's, then
share tables of functions, and the second to load crashes.
"""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path

DYNAMIC_SYMBOLS = 11
WEAK, UNIQUE = 2, 10


def unique_symbols(image: bytearray) -> Iterator[int]:
    """The place of each one's byte of binding and type."""
    first_section, section_bytes, sections = struct.unpack_from("<Q10xHH", image, 0x28)
    for header in range(first_section, first_section + sections * section_bytes, section_bytes):
        kind, start, size, step = struct.unpack_from("<4xI16xQQ16xQ", image, header)
        if kind == DYNAMIC_SYMBOLS:
            yield from (
                at for at in range(start + 4, start + size, step) if image[at] >> 4 == UNIQUE
            )


def weaken(library: Path) -> None:
    image = bytearray(library.read_bytes())
    places = list(unique_symbols(image))
    if not places:
        return
    for at in places:
        image[at] = WEAK << 4 | image[at] & 0xF
    # A new file, since the old one is a hard link into the package cache.
    draft = library.with_name(library.name + ".draft")
    draft.write_bytes(image)
    draft.chmod(library.stat().st_mode)
    draft.replace(library)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        weaken(Path(name).resolve())
