#pragma once

// Marks what the shared library exports.
#ifndef _WIN32
#define SCORIA_API __attribute__((visibility("default")))
#elif defined(SCORIA_EXPORTS)
#define SCORIA_API __declspec(dllexport)
#else
#define SCORIA_API
#endif
