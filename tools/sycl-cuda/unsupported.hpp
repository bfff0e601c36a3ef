#pragma once

namespace adapter {

/// Says that `function` is missing, and returns the ur_result_t for that.
int refuse(const char* function);

}  // namespace adapter
