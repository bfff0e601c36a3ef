#include "tune/subject.hpp"

#include <fmt/format.h>

namespace isotach::tuning {

std::unique_ptr<Subject> make_subject(const Task& task, const Target& target) {
  const auto* kernel = std::get_if<KernelTask>(&task.work);
  return kernel != nullptr ? kernel_subject(*kernel, target) : built_in_subject(task, target);
}

std::string describe(const std::vector<expr::Parameter>& parameters, const Point& point) {
  std::string text;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    text += fmt::format("{}{}={}", i == 0 ? "" : ",", parameters[i].name,
                        to_text(parameters[i].values[point[i]]));
  }
  return text;
}

}  // namespace isotach::tuning
