// Some public classes have namesakes inside the library. They live in v1, and programs need not say so.
#pragma once

namespace scoria {

namespace v1 {}

#ifndef SCORIA_INTERNAL
using namespace v1;
#endif

}  // namespace scoria
