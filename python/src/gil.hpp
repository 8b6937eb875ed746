// Work without Python's global interpreter lock.
#pragma once

#include <nanobind/nanobind.h>

namespace scoria::python {

// Like nanobind's gil_scoped_release, but safe on a daemon thread while the interpreter exits. Python ends such a
// thread by unwinding its stack as it asks for the lock, which would abort the process. This one goes to sleep instead.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_;
};

// For atexit. From now on, only the calling thread gets the lock back.
void park_other_threads();

template <typename Work>
auto without_gil(const Work& work) {
  const WithoutGil released;
  return work();
}

}  // namespace scoria::python
