#!/bin/bash
# Builds postgresql-MAJOR-dpt for the server that PG_CONFIG names.
#
#   usage: build_deb.sh RELEASE OUTPUT_FOLDER
set -euo pipefail

release=$1
output=$2
pg_config=${PG_CONFIG:-pg_config}
major=$("$pg_config" --version | sed 's/[^0-9]*\([0-9]*\).*/\1/')
package=postgresql-$major-dpt
# Whoever builds a package maintains it. These are the variables and defaults of Debian's tools.
maintainer="${DEBFULLNAME:-$(id -un)} <${DEBEMAIL:-${EMAIL:-$(id -un)@$(uname -n)}}>"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
umask 022

make --no-print-directory install DESTDIR="$root"
install -D -m 644 LICENSE "$root/usr/share/doc/$package/copyright"
cp -r README.md doc "$root/usr/share/doc/$package"

# Not of dpt-cuda.so: it is loaded on demand, and the package must install without CUDA.
programs=("$root$("$pg_config" --pkglibdir)"/{dpt.so,dpt_heap.so,dpt-trainer})
runtime=$root$("$pg_config" --pkglibdir)/dpt-runtime
if [[ -d $runtime ]]; then
    programs+=("$runtime"/*)
    cat >>"$root/usr/share/doc/$package/copyright" <<END

The directory dpt-runtime holds the OpenMP runtime of the compiler that built this package, under
that compiler's license: GPL 3 with the GCC Runtime Library Exception for libgomp (gcc.gnu.org), or
Apache 2.0 with LLVM Exceptions for libomp (llvm.org).
END
fi
strip --strip-unneeded "${programs[@]}"
mkdir "$work/debian" "$root/DEBIAN"
touch "$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps --warnings=0 -O "${programs[@]}")

cat >"$root/DEBIAN/control" <<END
Package: $package
Version: $release-1
Architecture: $(dpkg --print-architecture)
Maintainer: $maintainer
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: postgresql-$major, ${libraries#*=}
Section: database
Priority: optional
Description: recommendations from a shop's event table
 A PostgreSQL extension that trains a recommender on views, carts and
 purchases, and serves its lists in SQL.
END
dpkg-deb --root-owner-group --build "$root" "$output"
