#!/bin/sh
# Usage: install-packages.sh PACKAGE...
# Installs those of the Debian packages that are absent. It never removes one.
set -eu

has() { command -v "$1" >/dev/null; }

fail() {
  echo "$*" >&2
  exit 1
}

# A Node from nvm, NodeSource or a tarball counts, so that Debian's does not replace it. So does a Go,
# a Java or a Maven.
is_present() {
  case $1 in
    nodejs) has node ;;
    npm) has npm ;;
    golang-go) has go ;;
    maven) has mvn ;;
    default-jre-headless) has java ;;
    *) [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null)" = installed ] ;;
  esac
}

apt_get() {
  set -- env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120 "$@"
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

if ! has apt-get; then
  echo "This system has no apt. Going on as if it had the equivalents of: $*" >&2
  exit 0
fi

missing=
for package; do
  is_present "$package" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

case "$missing " in
  *" npm "*)
    # Debian's npm depends on Debian's own Node, whose library is packaged as libnode.
    if has node && ! ldd "$(command -v node)" | grep -q libnode; then
      fail "$(command -v node) has no npm beside it. Install the npm that belongs to it."
    fi
    ;;
esac

[ "$(id -u)" -eq 0 ] || has sudo ||
  fail "Packages are missing and there is no sudo. As root, run: apt-get install$missing"

echo "Installing:$missing"
apt_get update || echo "Some package lists could not be updated; going on with the rest." >&2
# shellcheck disable=SC2086 # one word a package
apt_get install --yes --no-install-recommends --no-remove $missing ||
  fail "apt could not install these, or not without removing others. See: apt-get install$missing"
