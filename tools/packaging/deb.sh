#!/bin/sh
# Makes BUILD/omis_RELEASE_ARCH.deb from a build: deb.sh BUILD
set -eu

build=$(cd "$1" && pwd)
release=$(sed -n 's/.*OMIS_RELEASE "\(.*\)"/\1/p' protocol/version.h)
arch=$(dpkg --print-architecture)
work=$build/deb
root=$work/debian/omis
umask 022

rm -rf "$work"
DESTDIR=$root PREFIX=/usr SYSCONFDIR=/etc UNITDIR=/lib/systemd/system \
	LIBDIR=/usr/lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH) tools/packaging/install.sh install "$build"
# Code of these is inside the programs, and their licences ask for a notice.
for package in libprotobuf-c-dev libjansson-dev uthash-dev libjs-dygraphs; do
	notice=/usr/share/doc/$package/copyright
	[ ! -e "$notice" ] || install -D -m 644 "$notice" "$root/usr/share/doc/omis/notices/$package"
done
mkdir "$root/DEBIAN"
install -m 755 tools/packaging/maintain.sh "$root/DEBIAN/postinst"
install -m 755 tools/packaging/maintain.sh "$root/DEBIAN/prerm"
install -m 755 tools/packaging/maintain.sh "$root/DEBIAN/postrm"

cd "$root"
# The symbols stay, so that a JVM's crash log names the agent's functions.
set -- usr/lib/omis/omis* usr/lib/omis/*.so usr/lib/omis/extensions/* usr/lib/*/libomis.so."$release"
strip --strip-debug "$@" usr/lib/*/libomis.a
find usr/share/man -type f -exec gzip -9n {} +
rm usr/share/man/man8/omis-ndu.8
ln -s omis-nlm.8.gz usr/share/man/man8/omis-ndu.8.gz

printf 'Source: omis\n' >"$work/debian/control"
depends=$(for file in "$@"; do printf '%s\0' "$root/$file"; done | (cd "$work" && xargs -0 dpkg-shlibdeps --warnings=0 -O))
echo /etc/omis/omis.conf >DEBIAN/conffiles
echo 'activate-noawait ldconfig' >DEBIAN/triggers
echo "libomis 0 omis (>= $release)" >DEBIAN/shlibs
find lib usr -type f -exec md5sum {} + | sort -k 2 >DEBIAN/md5sums
cat >DEBIAN/control <<END
Package: omis
Version: $release
Architecture: $arch
Maintainer: ${MAINTAINER:-omis}
Installed-Size: $(du -sk . | cut -f 1)
Depends: ${depends#shlibs:Depends=}, procps
Recommends: ca-certificates
Suggests: pkg-config, prometheus, snmpd
Section: admin
Priority: optional
Description: distributed monitor for running JVMs
 omis asks many running JVMs one question, or sets one trap in all of them,
 and gives one merged answer. They need no restart and no JMX port.
 .
 This has the command, both daemons, the agent, libomis and omis.jar.
END
dpkg-deb --root-owner-group --build . "$build/omis_${release}_$arch.deb" >/dev/null
echo "$build/omis_${release}_$arch.deb"
