#!/bin/sh
# The package's postinst, prerm and postrm. No service is enabled, but an upgrade restarts those that run.
set -eu

manage() {
	[ ! -d /run/systemd/system ] || systemctl "$@" || true
}

case ${0##*.}:$1 in
postinst:configure)
	! command -v systemd-sysusers >/dev/null || systemd-sysusers omis.conf
	manage daemon-reload
	manage try-restart 'omis-*.service'
	;;
prerm:remove) manage stop 'omis-*.service' ;;
postrm:remove) manage daemon-reload ;;
esac
