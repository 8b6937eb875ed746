# shellcheck shell=bash disable=SC2154
# The cross build for Windows and its runs under Wine, for ./dev to source. See docs/windows.md.

# The libraries that are built from Debian's source packages, with their options.
debian_release=trixie
source_libraries=(
  "fmtlib -DFMT_DOC=OFF -DFMT_TEST=OFF"
  "googletest"
  "highway -DHWY_ENABLE_CONTRIB=OFF -DHWY_ENABLE_EXAMPLES=OFF -DHWY_ENABLE_TESTS=OFF"
  "prometheus-cpp -DENABLE_PULL=OFF -DENABLE_PUSH=OFF -DENABLE_TESTING=OFF -DUSE_THIRDPARTY_LIBRARIES=OFF"
  "utf8proc"
)

# The libraries that are headers alone, and so are the same as on Linux: paths in the build environment.
header_libraries=(
  include/{CLI,httplib.h,indicators,nlohmann,vk_video,vma,vulkan}
  {share/cmake/{CLI11,nlohmann_json},lib/cmake/indicators}
)

windows_libraries=$dev_home/win-64-built
windows_build=$root/build/windows

use_cross_compiler() {
  use_toolchain
  export PATH=$dev_home/mingw/bin:$PATH PKG_CONFIG_PATH=
  export CMAKE_TOOLCHAIN_FILE=$root/cmake/mingw-w64.cmake
}

# fetch_sources PACKAGE...: into the current folder, from this system's mirror. The system's own lists stay as they are.
fetch_sources() {
  local mirror keyring=/usr/share/keyrings/debian-archive-keyring.gpg
  # shellcheck disable=SC2016
  mirror=${SCORIA_DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)}
  [[ -n $mirror ]] || die "No Debian mirror is known. Run apt-get update, or set SCORIA_DEBIAN_MIRROR to the URL of one."
  mkdir -p lists/partial none
  echo "deb-src [signed-by=$keyring] $mirror $debian_release main" >sources.list
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o "Dir::Etc::SourceParts=$PWD/none"
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" source --download-only "$@"
}

# build_library PACKAGE OPTION...: from its archives in the current folder.
build_library() {
  mkdir "$1"
  tar -xf "$1"_*.orig.tar.?z -C "$1" --strip-components 1
  tar -xf "$1"_*.debian.tar.?z -C "$1" debian/copyright
  cmake -S "$1" -B "$1.build" -G Ninja --log-level=ERROR -Wno-deprecated -DCMAKE_POLICY_VERSION_MINIMUM=3.5 \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE=-O1 -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
    -DCMAKE_INSTALL_PREFIX="$windows_libraries" -DCMAKE_INSTALL_MESSAGE=NEVER "${@:2}"
  ninja -C "$1.build" -j "$jobs" --quiet install
  install -D -m 644 "$1/debian/copyright" "$windows_libraries/licenses/$1/copyright"
}

need_windows_libraries() (
  exec </dev/null >&2 9>"$windows_libraries.lock"
  flock 9
  local stamp library
  stamp=$(stamp_of build && stamp_of mingw && printf '%s\n' "$debian_release" "${source_libraries[@]}" "${header_libraries[@]}")
  [[ -f $windows_libraries/stamp && $(<"$windows_libraries/stamp") == "$stamp" ]] && return
  command -v apt-get >/dev/null || die "The Windows build takes some sources from Debian, and so needs apt-get."
  echo "dev: building libraries for Windows in $windows_libraries"
  rm -rf "$windows_libraries"
  mkdir -p "$windows_libraries/sources"
  (cd "$dev_home/build" && cp -a --parents "${header_libraries[@]}" "$windows_libraries")
  use_cross_compiler
  cd "$windows_libraries/sources"
  fetch_sources "${source_libraries[@]%% *}"
  # shellcheck disable=SC2086
  for library in "${source_libraries[@]}"; do build_library $library; done
  cd "$windows_libraries"
  rm -rf sources
  echo "$stamp" >stamp
)

# cross_compile TARGET
cross_compile() (
  need_environments build mingw win-64
  need_windows_libraries
  exec </dev/null >&2
  cd "$root"
  use_cross_compiler
  export PKG_CONFIG_LIBDIR=$dev_home/win-64/Library/lib/pkgconfig:$windows_libraries/lib/pkgconfig
  claim_folder "$windows_build" "$(cat "$windows_libraries/stamp" "$dev_home/win-64.stamp" "$CMAKE_TOOLCHAIN_FILE")"
  configure windows -DSCORIA_TESTS=ON -DSCORIA_WERROR=ON -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
    -DCMAKE_FIND_ROOT_PATH="$windows_libraries;$dev_home/win-64/Library" -DCMAKE_CROSSCOMPILING_EMULATOR=wine \
    -DVulkan_LIBRARY=unused # CMake insists on one, but the loader is opened at run time
  ninja -C "$windows_build" -j "$jobs" "$1" 9>&-
)

pack_for_windows() (
  use_test_environment
  python "$root/tools/package_windows.py" "$windows_build" "$dev_home" "$root/dist"
)

# Wine reaches Vulkan only through an X display, and through the loader for Linux.
under_wine() {
  local tool
  for tool in wine xvfb-run; do
    command -v "$tool" >/dev/null || die "$tool is missing: apt-get install wine wine64 xvfb xauth"
  done
  mkdir -p "$windows_build/loader"
  ln -sf "$dev_home/build/lib/libvulkan.so.1" "$windows_build/loader"
  LC_ALL=C.UTF-8 LD_LIBRARY_PATH=$windows_build/loader XDG_RUNTIME_DIR=$windows_build/loader \
    VK_DRIVER_FILES=$dev_home/test/share/vulkan/icd.d/lvp_icd.x86_64.json \
    WINEPREFIX=$dev_home/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe=' \
    xvfb-run --auto-servernum bash -c "$(declare -f with_wine_server); with_wine_server \"\$@\"" wine "$@"
}

# Wine's own services would hold the pipes of whichever program came first.
with_wine_server() {
  mkdir -p "$WINEPREFIX"
  wineserver --persistent
  trap 'wineserver --kill' EXIT
  wineboot &>/dev/null </dev/null
  "$@"
}

command_windows() {
  local step=${1:-all} status=0 zip
  [[ $step =~ ^(all|zip|unit|program)$ && ($# -le 1 || $step =~ unit|program) ]] || wrong_usage
  if [[ $step == all || $step == unit ]]; then
    cross_compile all
    use_test_environment
    WINEPATH=$dev_home/win-64/Library/bin under_wine \
      ctest --test-dir "$windows_build" --parallel "$jobs" --output-on-failure --no-tests=error "${@:2}" || status=1
    [[ $step == unit ]] && return "$status"
  fi
  cross_compile scoria
  zip=$(pack_for_windows)
  echo "$zip"
  [[ $step == zip ]] && return
  use_test_environment
  SCORIA_WINDOWS_ZIP=$zip under_wine python -m pytest tests/windows "${@:2}" || status=1
  return "$status"
}
