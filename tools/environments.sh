# shellcheck shell=bash
# The conda environments behind ./dev, for scripts to source. Everything is reported on standard error.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
dev_home=$(realpath -m "${SCORIA_DEV_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/scoria-dev}")

die() {
  echo "dev: $*" >&2
  exit 1
}

# compiler gcc|g++
compiler() {
  echo "$dev_home/build/bin/x86_64-conda-linux-gnu-$1"
}

use_ccache() {
  export CCACHE_BASEDIR=$root CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_NOHASHDIR=1
}

use_toolchain() {
  export PATH=$dev_home/build/bin:$PATH PKG_CONFIG_PATH=$dev_home/build/lib/pkgconfig
  export PKG_CONFIG=pkg-config.bin # the script around it cannot take a path with a space
  use_ccache
}

# The packages of an environment, one a line. Those after a line "pip:" come from PyPI.
specs_of() {
  local file=$root/environment-$1.yml
  [[ $1 == build ]] && file=$root/environment.yml
  sed -n '/^dependencies:/,$s/^ *- *\([^[:space:]#]*\).*/\1/p' "$file"
}

# An environment is current if its stamp holds this. It cannot be moved, so its path is part of it.
stamp_of() {
  echo "$dev_home/$1"
  specs_of "$1"
}

is_current() {
  [[ -d $dev_home/$1/conda-meta && -f $dev_home/$1.stamp && $(<"$dev_home/$1.stamp") == "$(stamp_of "$1")" ]]
}

# pip_install PYTHON ARGUMENT...
# Dependencies are left to conda, unless a package names [extras], which consist of nothing else.
pip_install() {
  local alone=(--no-deps)
  [[ ${*: -1} == *"["* ]] && alone=()
  PIP_ROOT_USER_ACTION=ignore PIP_USER=0 "$1" -m pip install --quiet "${alone[@]}" --only-binary :all: "${@:2}"
}

# install_packages PREFIX SPEC...
install_packages() {
  local tool
  for tool in micromamba mamba conda; do
    if command -v "$tool" >/dev/null; then
      "$tool" create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
      return
    fi
  done

  python3 -m pip --version &>/dev/null || die "Install micromamba, mamba or conda, or else Python 3 with pip."
  local installer
  installer=$dev_home/rattler-$(python3 -c 'import sys; print(sys.implementation.cache_tag)')
  if [[ ! -d $installer ]]; then
    rm -rf "$installer.partial"
    pip_install python3 --target "$installer.partial" "py-rattler==0.30.*"
    mv "$installer.partial" "$installer"
  fi
  PYTHONPATH=$installer python3 "$root/tools/install_packages.py" "$@"
}

# Installers write the prefix, unquoted, into files that GCC and pkg-config split at spaces.
escape_spaces() {
  local file text
  for file in "$1"/lib/gcc/*/*/specs "$1"/{lib,share}/pkgconfig/*.pc; do
    [[ -f $file ]] && grep -qF "$1" "$file" || continue
    text=$(<"$file")
    rm "$file" # it may be a hard link into the package cache
    printf '%s\n\n' "${text//"$1"/"${1// /\\ }"}" >"$file"
  done
}

# The stamp is empty while an install runs, so an interrupted one is made again from nothing.
remake_environment() {
  local prefix=$dev_home/$1 specs
  if [[ -e $prefix && ! -e $prefix.stamp ]]; then
    die "$prefix was not made by ./dev. Move it away, or set SCORIA_DEV_HOME to another folder."
  fi
  echo "dev: installing the $1 environment in $prefix"
  : >"$prefix.stamp"
  rm -rf "$prefix"
  mapfile -t specs < <(specs_of "$1" | sed '/^pip:$/,$d')
  if [[ $1 == win-64 ]]; then
    CONDA_SUBDIR=win-64 CONDA_OVERRIDE_WIN=10 install_packages "$prefix" "${specs[@]}"
  else
    install_packages "$prefix" "${specs[@]}"
  fi
  mapfile -t specs < <(specs_of "$1" | sed '1,/^pip:$/d')
  if ((${#specs[@]})); then pip_install "$prefix/bin/python" "${specs[@]}"; fi
  if [[ $prefix == *" "* ]]; then escape_spaces "$prefix"; fi
  stamp_of "$1" >"$prefix.stamp"
}

# need_environments build|test|peer|bench...
need_environments() {
  [[ $(uname -sm) == "Linux x86_64" ]] || die "This script is for Linux on x86-64. Elsewhere, see docs/building.md."
  local name
  for name; do
    is_current "$name" && continue
    mkdir -p "$dev_home"
    (
      flock --nonblock 9 || { echo "dev: waiting for another install in $dev_home" && flock 9; }
      is_current "$name" || remake_environment "$name"
    ) 9>"$dev_home/lock" </dev/null >&2
  done
}
