// The end of a catch block may free its exception by a tail call. This gives it a frame for tools/tsan.supp to name.
extern "C" void __real___cxa_end_catch();

// The sanitizer learns of a function only when that calls instrumented code.
[[gnu::noinline]] static void end_catch() {
  __real___cxa_end_catch();
}

extern "C" void __wrap___cxa_end_catch() {
  end_catch();
}
