#!/bin/sh
# Starts the program of the same name in ../libexec, with the libraries in ../lib.
self=$(readlink -f -- "$0")
top=${self%/*/*}

# A process has one C++ library, and Mesa's drivers need one as new as the system's. So the newer of the two is used.
for library in "/usr/lib/$(uname -m)-linux-gnu"/libstdc++.so.6.0.* /usr/lib64/libstdc++.so.6.0.*; do
  case $library in *[!0-9]) continue ;; esac
  if [ "${library##*.}" -gt @CXX_RELEASE@ ]; then
    export LD_PRELOAD="$library${LD_PRELOAD:+:$LD_PRELOAD}"
    break
  fi
done

# A terminal that is too new for the bundled descriptions behaves like an xterm.
export TERMINFO_DIRS="$top/share/terminfo"
for description in "$TERMINFO_DIRS"/*/"${TERM:-dumb}"; do
  [ -e "$description" ] || export TERM=xterm
done

exec "$top/libexec/${self##*/}" "$@"
