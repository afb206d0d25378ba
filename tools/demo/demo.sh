#!/bin/sh
# Starts an NDU, two NLMs and three sample JVMs, shows a tour, and leaves a terminal user in the shell.
# Everything that it starts ends with it: demo.sh BUILD [stay]
# With `stay` there is no tour: it prints the cluster's home, and ends with its input.
set -eu

build=$(cd "$1" && pwd)
PATH=$build/bin:$PATH
java=${JAVA_HOME:+$JAVA_HOME/bin/}java
home=$(mktemp -d "${TMPDIR:-/tmp}/omis-demo.XXXXXX")
export OMIS_HOME="$home" OMIS_CONNECT="unix:$home/ndu.sock"
started=

clean_up() {
	# shellcheck disable=SC2086 # a list of pids
	kill $started 2>/dev/null || true
	wait
	rm -rf "$home"
}
trap clean_up EXIT
trap 'exit 130' INT TERM HUP

# In a session of its own, so that Ctrl-C in the shell does not reach it.
start() {
	log=$home/$1.log
	shift
	setsid "$@" >"$log" 2>&1 </dev/null &
	started="$started $!"
}

await() {
	tries=600
	until "$@" >/dev/null 2>&1; do
		tries=$((tries - 1))
		if [ $tries = 0 ]; then
			echo "The demo did not start: $* never succeeded. Its logs end with:" >&2
			tail -n 5 "$home"/*.log >&2
			exit 1
		fi
		sleep 0.05
	done
}

# The label keeps each NLM to its own JVMs, and away from all others on this machine.
start_node() {
	start "$1" omis-nlm --ndu "$OMIS_CONNECT" --name "$1" --home "$home/$1" --only "demo=$home/$1"
	await omis ":node_get_info(nodes(\"$1\"))"
}

start_jvm() {
	name=$1 node=$2
	shift 2
	start "$name" "$java" -Xmx64m "-Domis.name=$name" "-Domis.label.demo=$home/$node" -cp "$build/demo" Shop "$@"
	await grep -q open "$home/$name.log"
	await omis ps "$name"
}

show() {
	printf '\n# %s\n$ omis' "$1"
	shift
	for word in "$@"; do
		case $word in
		*[!a-z0-9-]*) printf " '%s'" "$word" ;;
		*) printf ' %s' "$word" ;;
		esac
	done
	echo
	omis "$@" || [ $? = 4 ]
}

echo "Starting an NDU, two NLMs and three JVMs, none of which has the agent."
start ndu omis-ndu --home "$home"
start_node alpha
start_node beta
start_jvm cart-1 alpha
start_jvm cart-2 beta
start_jvm gateway beta deadlock
if [ "${2:-}" = stay ]; then
	echo "The home is $home"
	cat >/dev/null
	exit
fi

show "What runs in the cluster?" ps
show "One request, two nodes, one reply. Naming a JVM attaches it." ':jvm_run_gc([j_1,j_2])'
show "Identical stacks are folded across JVMs." threads --name 'worker-*' 'cart*'
show "Why is the gateway stuck?" deadlocks gateway
# shellcheck disable=SC2016 # these are the request's fields
show "One trap in all of them." --count 3 'thread_has_started([]): print([$jvm, $name])'
show "One probe on every replica, with no restart." trace Cart.total 'cart*' --slow 5ms --count 3

if [ -t 0 ] && [ -t 1 ]; then
	start web omis web --role control
	await grep -q ^http "$home/web.log"
	printf '\n# The same in a browser: %s\n' "$(grep ^http "$home/web.log")"
	printf '# Your turn. Tab completes, and Ctrl-D ends the demo.\n'
	# As a job of its own, so that its Ctrl-C reaches neither this script nor make.
	set -m
	omis
fi
