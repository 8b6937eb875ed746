// All of the library. Failures are thrown as scoria::Error.
#pragma once

#include <scoria/engine.hpp>
#include <scoria/model.hpp>
#include <scoria/ops.hpp>
#include <scoria/tensor.hpp>
#include <scoria/text.hpp>
#include <scoria/version.hpp>
