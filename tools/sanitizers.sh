# shellcheck shell=bash
# The commands of ./dev that build with sanitizers: asan, tsan and fuzz.

# Only Clang has libFuzzer. It takes GCC's C and C++ libraries, which the packages were built with.
add_clang_options() {
  local gcc sysroot
  gcc=$(compiler g++)
  sysroot=$("$gcc" -print-sysroot)
  options+=(-DCMAKE_CXX_COMPILER="$dev_home/test/bin/clang++-22" -DCMAKE_CXX_COMPILER_TARGET="$("$gcc" -dumpmachine)"
    -DCMAKE_CXX_COMPILER_EXTERNAL_TOOLCHAIN="$dev_home/build" -DCMAKE_SYSROOT_COMPILE="$sysroot"
    -DCMAKE_SYSROOT_LINK="$sysroot" -DCMAKE_EXE_LINKER_FLAGS="-Wl,--allow-shlib-undefined")
}

# Some tests ask for more memory than there is, and expect a refusal.
use_sanitizers() {
  export ASAN_OPTIONS=allocator_may_return_null=1:allow_addr2line=1:handle_abort=1
  export LSAN_OPTIONS="suppressions='$root/tools/lsan.supp':print_suppressions=0"
  export UBSAN_OPTIONS=print_stacktrace=1:allow_addr2line=1
  export TSAN_OPTIONS="allocator_may_return_null=1:allow_addr2line=1:halt_on_error=1:suppressions='$root/tools/tsan.supp'"
}

# The sweeps over all kernels spend their minutes in shaders, which no sanitizer sees.
command_asan() {
  prepare_tests asan unit_tests
  use_sanitizers
  ctest --test-dir build/asan --parallel "$jobs" --output-on-failure --no-tests=error \
    --exclude-regex '^vulkan_(exact|coopmat|other_tiers)$' "$@"
}

command_tsan() {
  prepare_tests tsan scoria test_{base,engine,api,server}
  use_sanitizers
  if (($# == 0)); then
    ctest --test-dir build/tsan --parallel "$jobs" --output-on-failure --no-tests=error -R '^(base|engine|api|server)$'
    set -- tests/server --ignore tests/server/test_server_sandbox.py
  fi
  python -m pytest -m "not slow and not browser" "$@"
}

# What a run learns is kept in the dev home for the next. A finding is written to build/asan/findings/.
fuzz() {
  local name=$1 minutes=$2 corpus=$dev_home/corpus/$1 inputs=$root/tests/fuzz/inputs/$1
  [[ -d $inputs && $minutes =~ ^[0-9]+$ ]] || wrong_usage
  prepare_tests asan "fuzz_$name"
  use_sanitizers
  mkdir -p "$corpus" build/asan/findings
  local flags=(-timeout=10 -rss_limit_mb=2048 -print_final_stats=1 -artifact_prefix="build/asan/findings/$name-")
  [[ -f tests/fuzz/$name.dict ]] && flags+=(-dict="tests/fuzz/$name.dict")
  if ((minutes == 0)); then flags+=(-runs=0); else flags+=(-max_total_time=$((60 * minutes)) "$corpus"); fi
  "build/asan/tests/fuzz_$name" "${flags[@]}" "$inputs" 2>&1 | grep -vE '^(#[0-9]+\s+(NEW|REDUCE)|\sNEW_FUNC|".*# Uses)'
}

command_fuzz() {
  (($# <= 2)) || wrong_usage
  local names=("${@:1:1}") name
  (($#)) || mapfile -t names < <(ls "$root/tests/fuzz/inputs")
  for name in "${names[@]}"; do fuzz "$name" "${2:-10}"; done
}
