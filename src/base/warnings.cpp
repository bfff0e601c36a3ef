#include "base/warnings.hpp"

#include <mutex>
#include <utility>

namespace isotach {
namespace {

std::mutex mutex;
std::function<void(std::string_view)> current_handler;

}  // namespace

void set_warning_handler(std::function<void(std::string_view)> handler) {
  const std::scoped_lock lock(mutex);
  current_handler = std::move(handler);
}

void warn(std::string_view message) {
  std::unique_lock lock(mutex);
  const std::function<void(std::string_view)> handler = current_handler;
  lock.unlock();  // the handler may call the library
  if (handler) handler(message);
}

}  // namespace isotach
