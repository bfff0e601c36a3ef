"""What DLPack leaves to each library of arrays. None is imported before its arrays are seen."""

import importlib
import sys
from typing import Any

from ._errors import InputError

DLPACK_VERSION = (1, 3)
DLPACK_CUDA_KINDS = (2, 13)
# In DLPack's numbering of streams.
DEFAULT_STREAM = 1
NO_ORDERING = -1


class Library:
    """Any library that has `__dlpack__`."""

    exchange: object = None
    """Its DLPack exchange API, which then does the work of `export` and `current_stream`."""

    def check(self, name: str, array: Any, is_written: bool) -> None:
        """Refuses an array for reasons that its memory does not show."""
        if not hasattr(array, "__dlpack__"):
            raise TypeError(
                f"gemm: {name} is a {type(array).__name__}, which has no __dlpack__; "
                "give an array of NumPy, PyTorch, CuPy or the like"
            )

    def export(self, array: Any, is_written: bool) -> object:
        """A capsule whose contents are ready on `current_stream`, or else on the default stream."""
        is_on_gpu = array.__dlpack_device__()[0] in DLPACK_CUDA_KINDS
        return _capsule_of(array, DEFAULT_STREAM if is_on_gpu else None)

    def current_stream(self, gpu: int) -> int | None:
        """The stream in whose order it uses and frees memory, if that is known."""
        return None

    def empty(self, like: Any, shape: tuple[int, ...], is_f32: bool) -> Any:
        """A new array on the device of `like`, of its type or else of float32."""
        if hasattr(like, "__array_namespace__"):
            arrays = like.__array_namespace__()
            dtype = arrays.float32 if is_f32 else like.dtype
            return arrays.empty(shape, dtype=dtype, device=like.device)
        if like.__dlpack_device__()[0] in DLPACK_CUDA_KINDS:
            raise TypeError(f"gemm: cannot make a new {type(like).__name__}; give one as out")
        numpy = importlib.import_module("numpy")
        return numpy.empty(shape, numpy.float32 if is_f32 else numpy.from_dlpack(like).dtype)

    def note_written(self, array: Any) -> None:
        """Tells it that `array` has changed."""


class NumPy(Library):
    def __init__(self) -> None:
        self._numpy: Any = sys.modules["numpy"]

    def check(self, name: str, array: Any, is_written: bool) -> None:
        if is_written and not array.flags.writeable:
            raise InputError(f"gemm: {name} is read-only; give an array that may be written")
        if hasattr(array, "mask"):
            raise TypeError(f"gemm: {name} has a mask, which would be lost; give {name}.filled()")

    def export(self, array: Any, is_written: bool) -> object:
        try:
            return _capsule_of(array, None)
        except BufferError:
            # DLPack has no other byte order, and no strides that are not whole elements.
            if is_written or array.dtype.kind != "f":
                raise
            return _capsule_of(array.astype(array.dtype.newbyteorder("=")), None)

    def empty(self, like: Any, shape: tuple[int, ...], is_f32: bool) -> Any:
        return self._numpy.empty(shape, self._numpy.float32 if is_f32 else like.dtype.type)


class PyTorch(Library):
    def __init__(self) -> None:
        self._torch: Any = sys.modules["torch"]
        self._tensor = self._torch.Tensor
        self.exchange = getattr(self._tensor, "__dlpack_c_exchange_api__", None)
        # What torch.compile's code allocates with. It is private, so a release may lack it.
        try:
            self._empty_on_current_gpu = self._torch._C._dynamo.guards._empty_strided_cuda
            self._current_gpu = self._torch._C._cuda_getDevice
        except AttributeError:
            self._empty_on_current_gpu = None

    def check(self, name: str, array: Any, is_written: bool) -> None:
        if array.requires_grad and self._torch.is_grad_enabled():
            raise InputError(
                f"gemm: {name} requires grad, and gemm has no gradient; "
                f"give {name}.detach(), or call it under torch.no_grad()"
            )
        if array.is_neg():
            raise InputError(
                f"gemm: {name} has its negative bit set, so its memory has the wrong sign; "
                f"give {name}.resolve_neg()"
            )

    def export(self, array: Any, is_written: bool) -> object:
        return self._torch.utils.dlpack.to_dlpack(array)

    def current_stream(self, gpu: int) -> int:
        return int(self._torch.cuda.current_stream(gpu).cuda_stream)

    def empty(self, like: Any, shape: tuple[int, ...], is_f32: bool) -> Any:
        dtype = self._torch.float32 if is_f32 else like.dtype
        if self._empty_on_current_gpu and type(like) is self._tensor and len(shape) == 2:
            gpu = like.get_device()
            if gpu >= 0 and gpu == self._current_gpu():
                # It skips PyTorch's parser and dispatcher, which are half of the cost.
                return self._empty_on_current_gpu(shape, (shape[1] or 1, 1), dtype)
        # Not from the exchange API, whose tensors can be neither resized nor recorded on a stream.
        return like.new_empty(size=shape, dtype=dtype)

    def note_written(self, array: Any) -> None:
        # Or a gradient that needs its old contents would be wrong, where it should be an error.
        if not array.is_inference():
            self._torch.autograd.graph.increment_version(array)


class CuPy(Library):
    def __init__(self) -> None:
        self._cupy: Any = sys.modules["cupy"]

    def export(self, array: Any, is_written: bool) -> object:
        return _capsule_of(array, NO_ORDERING)

    def current_stream(self, gpu: int) -> int:
        return int(self._cupy.cuda.get_current_stream(gpu).ptr)

    def empty(self, like: Any, shape: tuple[int, ...], is_f32: bool) -> Any:
        with like.device:
            return self._cupy.empty(shape, self._cupy.float32 if is_f32 else like.dtype)


class Jax(Library):
    def check(self, name: str, array: Any, is_written: bool) -> None:
        if is_written:
            raise InputError(f"gemm: {name} is read-only, as all of JAX's arrays are; leave it out")


class Mixture(Library):
    """Arrays of several libraries, which meet on the default stream."""

    def check(self, name: str, array: Any, is_written: bool) -> None:
        library_of(array).check(name, array, is_written)

    def export(self, array: Any, is_written: bool) -> object:
        library = library_of(array)
        if isinstance(library, NumPy):
            return library.export(array, is_written)
        return super().export(array.detach() if isinstance(library, PyTorch) else array, is_written)

    def empty(self, like: Any, shape: tuple[int, ...], is_f32: bool) -> Any:
        return library_of(like).empty(like, shape, is_f32)

    def note_written(self, array: Any) -> None:
        library_of(array).note_written(array)


MIXTURE = Mixture()
_KINDS: dict[tuple[str, str], type[Library]] = {
    ("numpy", "ndarray"): NumPy,
    ("torch", "Tensor"): PyTorch,
    ("cupy", "ndarray"): CuPy,
    ("jax", "Array"): Jax,
}
_by_kind: dict[type[Library], Library] = {}
_by_type: dict[type, Library] = {}


def library_of(array: object) -> Library:
    """The same object for all arrays of one library, subclasses included."""
    library = _by_type.get(type(array))
    if library is None:
        kind = Library
        for (module, name), candidate in _KINDS.items():
            if isinstance(array, getattr(sys.modules.get(module), name, ())):
                kind = candidate
        library = _by_type[type(array)] = _by_kind.setdefault(kind, kind())
    return library


def _capsule_of(array: Any, stream: int | None) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=DLPACK_VERSION)
    except TypeError:  # from before DLPack had versions
        return array.__dlpack__(stream=stream)
