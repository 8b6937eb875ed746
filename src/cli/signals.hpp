// The signals that end a program. On Windows those are Ctrl-C, Ctrl-Break and the closing of the console.
#pragma once

#include <string_view>

namespace scoria::cli {

// It may be called on any thread, and may do only what a signal handler may. The number is never 0.
using SignalHandler = void (*)(int signal);

// From now on, Ctrl-C calls the handler and nothing else.
void handle_interrupts(SignalHandler handler);

// Until restore_signals(), each signal calls the handler the first time that it comes. So does a closed pipe.
void divert_signals(SignalHandler handler);
void restore_signals();

// As if the signal came now.
void end_by(int signal);

// From now on, the first SIGINT or SIGTERM calls request_stop(), and a second one ends the process.
void catch_stop_signals();
void request_stop();
void wait_for_stop();

// A crash will write these texts, which must last, to stderr.
void explain_crashes(std::string_view cause, std::string_view remedy);

}  // namespace scoria::cli
