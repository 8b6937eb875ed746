// Python's keyword arguments as the library's options. An unknown name or a wrong type throws TypeError.
#pragma once

#include <nanobind/nanobind.h>

#include <scoria/options.hpp>

namespace scoria::python {

EngineOptions engine_options(const nanobind::dict& given);
ReplyOptions reply_options(const nanobind::dict& given);

}  // namespace scoria::python
