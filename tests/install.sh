#!/bin/sh
# Installs what is committed, as users would: from the package, and with `make install`. Each time the build is gone, and an
# ordinary user asks a JVM. The machine's own directories are under overlays meanwhile, so it needs root and leaves nothing.
set -eu

if [ "${1:-}" != inside ]; then
	work=$(mktemp -d)
	trap 'rmdir "$work"' EXIT
	unshare --mount --pid --fork --mount-proc "$0" inside "$work"
	exit
fi

work=$2
source=$PWD
mount -t tmpfs -o mode=755 tmpfs "$work"
for directory in usr etc var; do
	mkdir -p "$work/upper/$directory" "$work/spare/$directory"
	mount -t overlay overlay -o "lowerdir=/$directory,upperdir=$work/upper/$directory,workdir=$work/spare/$directory" "/$directory"
done
mount -t tmpfs tmpfs /run

cat >"$work/use.sh" <<'END'
set -eu
cd "$HOME"
cat >Idle.java <<JAVA
public class Idle {
    public static void main(String[] arguments) throws Exception {
        System.out.println("instances: " + omis.Omis.countInstances(Runtime.class));
        System.in.read();
    }
}
JAVA
javac -cp "$1/share/java/omis.jar" Idle.java
mkfifo in out
java -Domis.name=installed -cp "$1/share/java/omis.jar:." Idle <in >out &
exec 3>in
test "$(head -n 1 out)" = "instances: 1"
omis --version
omis attach "$!"
omis --json ':jvm_get_memory(jvms("installed"))' | grep '"status":"ok"'
omis threads installed | grep Idle.main
cp "$1/share/doc/omis/tools/examples/heap.c" heap.c
cat >count.cpp <<CPP
#include <iostream>
#include <omis.h>
#include <omis_extension.h>
#include <omis_jfr.h>
int main() {
    omis *tool = omis_new();
    omis_reply *reply = nullptr;
    if (omis_connect(tool, nullptr) || omis_request(tool, ":jvm_get_counts([])", &reply))
        return 1;
    std::cout << omis_value_int(omis_row_get(omis_reply_row(reply, 0), "threads_live")) << " threads\n";
}
CPP
cc -Wall -Werror heap.c $(pkg-config --cflags --libs omis) -o heap
c++ -Wall -Werror count.cpp $(pkg-config --cflags --libs omis) -o count
./heap installed | grep uses
./count | grep '^[1-9][0-9]* threads'
omis down
exec 3>&-
wait
END

use() { # PREFIX
	home=$(mktemp -d "$work/home.XXXXXX")
	chown nobody "$home"
	setpriv --reuid nobody --regid nogroup --clear-groups env -i HOME="$home" PATH=/usr/local/bin:/usr/bin:/bin \
		sh "$work/use.sh" "$1"
}

git clone -q "file://$source" "$work/clone"
make -s -C "$work/clone" deb >/dev/null
make -s -C "$work/clone" install
mv "$work"/clone/build/*.deb "$work/omis.deb"
rm -rf "$work/clone/build"

echo "== make install"
use /usr/local
make -s -C "$work/clone" uninstall
rm -rf "$work/clone"
test -z "$(find /usr/local /etc/omis -path '*omis*' 2>/dev/null)"

echo "== the package"
dpkg -i "$work/omis.deb" >/dev/null
use /usr
dpkg --purge omis >/dev/null
test ! -e /usr/lib/omis
echo "both installations work"
