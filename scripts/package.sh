#!/bin/sh
# Usage: package.sh BUILD_FOLDER
# Puts what `cmake --install` installs into a Debian package, beside that folder.
set -eu
umask 022

build=$(realpath "$1")
cd "$(dirname "$0")/.."

# The commit's time makes each package newer than those before it, and a rebuild the same bytes.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH
release=$("$build/squall" --version | cut -d ' ' -f 2)
version=$release+$(date --utc --date "@$SOURCE_DATE_EPOCH" +%Y%m%d.%H%M%S)
# Whoever builds the package answers for it.
maintainer="${DEBFULLNAME:-$(id -un)} <${DEBEMAIL:-$(id -un)@$(uname -n)}>"

# dpkg's tools look for a folder called debian.
work=$build/package
rm -rf "$work"
mkdir -p "$work/debian/squall/DEBIAN"
cp deploy/debian/control "$work/debian"
cd "$work"
cat >debian/changelog <<END
squall ($version) unstable; urgency=medium

  * Build squall $release from source. Its git log lists the changes.

 -- $maintainer  $(date --utc --rfc-email --date "@$SOURCE_DATE_EPOCH")
END

# Naming the component keeps the manifest of an earlier `make install` as it is.
DESTDIR=$work/debian/squall cmake --install "$build" --prefix /usr --strip \
  --component Unspecified >/dev/null

(
  cd debian/squall/usr/share
  gzip -9 --no-name man/man1/*.1
  # Debian's zsh looks in site-functions only under /usr/local.
  mv zsh/site-functions zsh/vendor-completions
  mkdir -p doc/squall
  ln -s ../../squall/README.md ../../squall/CHANGELOG.md ../../squall/docs ../../squall/examples \
    doc/squall
  gzip -9 --no-name <"$work/debian/changelog" >doc/squall/changelog.gz
)

dpkg-shlibdeps debian/squall/usr/bin/squall
dpkg-gencontrol -Pdebian/squall "-DMaintainer=$maintainer"
(cd debian/squall && find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)

out=$(dirname "$build")
rm -f "$out"/squall_*.deb
dpkg-deb --root-owner-group --build debian/squall "$out"
