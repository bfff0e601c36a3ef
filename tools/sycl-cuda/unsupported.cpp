// libsycl does not load unless every function of the Unified Runtime is there. These are weak, so
// those of the other files replace them. They ignore their parameters, so ur_api.h must stay out.

#include "unsupported.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the list's own name for its macro
#define _UR_API(function) \
  extern "C" [[gnu::weak]] int function() { return adapter::refuse(#function); }

#include <ur_api_funcs.def>
