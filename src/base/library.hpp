#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace isotach {

/// A shared library loaded at run time. It is never unloaded, because drivers leave threads and
/// exit handlers behind that still need their code.
class Library {
 public:
  struct Search {
    std::vector<std::string> files;              ///< Names to try, best first.
    std::vector<std::filesystem::path> folders;  ///< Tried after the system's own search.
    std::string remedy;                          ///< How the user gets the library.
  };

  explicit Library(Search search);

  /// A function of the library. It converts to whichever pointer type it initialises, so that a
  /// table of functions names each one's type only once.
  struct Symbol {
    void* address;

    template <class Function>
    operator Function*() const {  // NOLINT(google-explicit-constructor): that is its purpose
      return reinterpret_cast<Function*>(address);
    }
  };

  Symbol operator[](const char* name) const;

 private:
  void* handle_ = nullptr;
  std::string file_;
  std::string remedy_;
};

/// Where CUDA toolkits keep their libraries when the system's loader does not know of them.
std::vector<std::filesystem::path> cuda_toolkit_folders();

/// "libNAME.so", or "libNAME.so.VERSION".
std::string library_file(std::string_view name, std::string_view version = {});

}  // namespace isotach
