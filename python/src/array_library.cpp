#include "array_library.hpp"

#include <array>
#include <bit>
#include <span>
#include <utility>

#include <fmt/format.h>

namespace isotach::python {
namespace {

constexpr dlpack::Type dlpack_f32{dlpack::Type::real, 32};

/// Python keeps the lookup of an interned name, and makes no string for it.
PyObject* interned(const char* name) { return PyUnicode_InternFromString(name); }

template <class T>
const T* contents_of(nb::handle capsule, const char* name) {
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  return static_cast<const T*>(PyCapsule_GetPointer(capsule.ptr(), name));
}

[[noreturn]] void refuse_array(const char* name, std::string_view problem,
                               std::string_view remedy) {
  throw Error(ErrorKind::invalid_argument, fmt::format("gemm: {} {}", name, problem), remedy);
}

DType read_type(const char* name, dlpack::Type type) {
  using Kind = dlpack::Type;
  constexpr std::array<std::pair<dlpack::Type, DType>, 4> floats{{{dlpack_f32, DType::f32},
                                                                  {{Kind::bfloat, 16}, DType::bf16},
                                                                  {{Kind::real, 16}, DType::f16},
                                                                  {{Kind::real, 64}, DType::f64}}};
  for (const auto& [theirs, ours] : floats) {
    if (type == theirs) return ours;
  }
  // DLPack's later kinds are all floats of 8 bits or fewer.
  constexpr std::array kinds{"int", "uint", "float", "opaque", "bfloat", "complex", "bool"};
  refuse_type(fmt::format("{} has the type {}{}", name,
                          type.kind < kinds.size() ? kinds.at(type.kind) : "float",
                          type.kind == Kind::boolean ? "" : std::to_string(type.bits)),
              "convert it to float16, bfloat16, float32 or float64");
}

std::optional<int> read_gpu(const char* name, dlpack::Device device) {
  using Kind = dlpack::Device;
  if (device.kind == Kind::cpu || device.kind == Kind::cuda_host) return std::nullopt;
  if (device.kind == Kind::cuda || device.kind == Kind::cuda_managed) return device.index;
  refuse_array(name,
               fmt::format("is on a device of DLPack's kind {}", static_cast<int>(device.kind)),
               "move it to the host or to a CUDA device");
}

void read_tensor(const char* name, const dlpack::Tensor& from, Tensor& to) {
  to.data = static_cast<std::byte*>(from.data) + from.byte_offset;
  to.type = read_type(name, from.type);
  to.gpu = read_gpu(name, from.device);
  to.axes.resize(narrow<std::size_t>(from.rank));
  u64 packed_stride = 1;
  for (std::size_t i = to.axes.size(); i-- > 0;) {
    // In unsigned arithmetic, since CuPy divides a negative stride by the size that way.
    const u64 stride = from.strides != nullptr ? static_cast<u64>(from.strides[i]) : packed_stride;
    to.axes[i] = {narrow<u64>(from.shape[i]), static_cast<i64>(stride * size_of(to.type))};
    packed_stride *= to.axes[i].extent;
  }
  if (from.data == nullptr && !to.is_empty())
    refuse_array(name, "has no memory", "give an array that holds its elements");
}

/// Raises a library's refusal as a TypeError that names the array, and anything else as it is.
[[noreturn]] void blame(const char* name, nb::python_error& error) {
  if (!error.matches(PyExc_BufferError) && !error.matches(PyExc_RuntimeError))
    throw std::move(error);
  const std::string reason = nb::str(error.value()).c_str();
  refuse_type(
      fmt::format("{} cannot be shared by DLPack ({})", name, reason.substr(0, reason.find('\n'))),
      "give a dense array of floats");
}

}  // namespace

void refuse_type(std::string_view problem, std::string_view remedy) {
  throw nb::type_error(fmt::format("gemm: {}; {}", problem, remedy).c_str());
}

void ArrayLibrary::GiveBack::operator()(dlpack::Versioned* lent) const {
  if (lent->deleter != nullptr) lent->deleter(lent);
}

ArrayLibrary::ArrayLibrary(nb::handle library) : library_(library) {
  static const nb::handle attribute = interned("exchange");
  exchange_ = contents_of<dlpack::Exchange>(library.attr(attribute), dlpack::exchange_capsule);
  while (exchange_ != nullptr && exchange_->version.major != dlpack::major_version)
    exchange_ = exchange_->older;
  if (exchange_ != nullptr && exchange_->describe_object == nullptr) exchange_ = nullptr;
}

LentTensor ArrayLibrary::borrow(const char* name, nb::handle array, bool is_written) const {
  static const nb::handle export_capsule = interned("export");
  LentTensor lent;
  try {
    if (exchange_ != nullptr) {
      // Only PyTorch comes this way, and what it describes lasts as long as the tensor.
      dlpack::Tensor described;
      if (exchange_->describe_object(array.ptr(), &described) != 0) throw nb::python_error();
      read_tensor(name, described, lent);
      lent.keeper = nb::borrow(array);
      return lent;
    }
    lent.keeper = library_.attr(export_capsule)(array, is_written);
  } catch (nb::python_error& error) {
    blame(name, error);
  }

  // A capsule that is not marked as used frees its tensor itself.
  const auto* versioned = contents_of<dlpack::Versioned>(lent.keeper, dlpack::versioned_capsule);
  const dlpack::Tensor* tensor = nullptr;
  if (versioned == nullptr) {
    tensor = contents_of<dlpack::Tensor>(lent.keeper, dlpack::tensor_capsule);
  } else if (versioned->version.major == dlpack::major_version) {
    if (is_written && (versioned->flags & dlpack::flag_read_only) != 0)
      refuse_array(name, "is read-only", "give an array that may be written");
    if (is_written && (versioned->flags & dlpack::flag_copied) != 0)
      refuse_array(name, "lends only a copy of itself", "give an array that shares its memory");
    tensor = &versioned->tensor;
  }
  if (tensor == nullptr) {
    refuse_type(fmt::format("the __dlpack__ of {} gave no tensor of DLPack 0 or 1", name),
                "convert it to an array of NumPy, PyTorch or CuPy");
  }
  read_tensor(name, *tensor, lent);
  return lent;
}

nb::object ArrayLibrary::empty(nb::handle like, const std::vector<u64>& shape, bool is_f32) const {
  static const nb::handle method = interned("empty");
  const nb::object extents = nb::steal(PyTuple_New(std::ssize(shape)));
  if (!extents) throw nb::python_error();
  for (Py_ssize_t i = 0; const u64 extent : shape)
    PyTuple_SET_ITEM(extents.ptr(), i++, nb::cast(extent).release().ptr());
  return library_.attr(method)(like, extents, is_f32);
}

std::optional<void*> ArrayLibrary::current_stream(int gpu) const {
  static const nb::handle method = interned("current_stream");
  if (exchange_ != nullptr) {
    void* stream = nullptr;
    if (exchange_->current_stream(dlpack::Device::cuda, gpu, &stream) != 0)
      throw nb::python_error();
    return stream;
  }
  const nb::object stream = library_.attr(method)(gpu);
  if (stream.is_none()) return std::nullopt;
  return std::bit_cast<void*>(nb::cast<std::uintptr_t>(stream));
}

std::byte* ArrayLibrary::allocate(nb::handle like, int gpu, u64 bytes, const WithoutGil& gil) {
  const WithoutGil::Retaken held(gil);
  const u64 words = ceil_div(bytes, sizeof(f32));
  if (exchange_ != nullptr) {
    i64 extent = narrow<i64>(words);
    dlpack::Tensor prototype{
        .device = {dlpack::Device::cuda, gpu}, .rank = 1, .type = dlpack_f32, .shape = &extent};
    dlpack::Versioned* given = nullptr;
    // If it fails so does the slow way, with the exception that the library's users know.
    if (exchange_->allocate(&prototype, &given, nullptr, [](void*, const char*, const char*) {}) ==
        0) {
      exchanged_.emplace_back(given);
      return static_cast<std::byte*>(given->tensor.data) + given->tensor.byte_offset;
    }
  }
  return allocated_.emplace_back(borrow("scratch", empty(like, {words}, /*is_f32=*/true))).data;
}

}  // namespace isotach::python
