#include "runtime/view.hpp"

#include <array>

#include <fmt/format.h>

#include "base/text.hpp"

namespace isotach {

std::string shape_text(const View& view) {
  const std::array extents{view.layout.batch, view.layout.rows, view.layout.columns};
  return format_shape(std::span(extents).last(static_cast<std::size_t>(view.rank)));
}

View allocated(std::shared_ptr<Context> context, View view) {
  const u64 elements = saturating_add(view.layout.offset, span_of(view.layout));
  view.buffer = std::make_shared<Buffer>(std::move(context),
                                         saturating_multiply(elements, size_of(view.type)));
  return view;
}

void check_host_size(std::string_view operation, const View& view, u64 bytes) {
  const u64 given = bytes / size_of(view.type);
  if (given == element_count(view.layout)) return;
  throw Error(ErrorKind::invalid_argument,
              fmt::format("{}: the array is {}, but the host's memory has {} elements", operation,
                          shape_text(view), given),
              fmt::format("give it {}", element_count(view.layout)));
}

Rebased rebase(const View& view) {
  const Window window = window_on(0, view.layout, view.type);
  Rebased rebased{{view.buffer.get(), window.binding.offset}, view.layout};
  rebased.layout.offset = window.offset;
  return rebased;
}

Context& common_context(std::string_view operation, std::initializer_list<const View*> views) {
  Context& context = (*views.begin())->buffer->context();
  for (const View* view : views) {
    if (&view->buffer->context() == &context) continue;
    throw Error(ErrorKind::invalid_argument,
                fmt::format("{}: one array is on {} and another on {}", operation,
                            context.info().id, view->buffer->context().info().id),
                "upload them all to one device");
  }
  return context;
}

bool share_elements(const View& first, const View& second) {
  return first.buffer == second.buffer && share_elements(first.layout, second.layout);
}

}  // namespace isotach
