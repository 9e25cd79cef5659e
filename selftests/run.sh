#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0
# Usage: run.sh BUILD TEST...
# Run tests that print TAP, in the plain build and in the sanitized ones below it, and add them up.
set -u

top=$1
shift
passed=0 failed=0 skipped=0
export ASAN_OPTIONS=exitcode=99 TSAN_OPTIONS='halt_on_error=1 die_after_fork=0 atexit_sleep_ms=20'
export UBSAN_OPTIONS=print_stacktrace=1:exitcode=99
unset ONTIME_BACKEND
confined=()

run() {
	local build=$1 test=$2 start=$SECONDS log status ok not_ok skips command
	log=$build/logs/${test//\//_}.log
	mkdir -p "$build/logs"
	command=("$build/$test")
	[[ $test != *.sh ]] || command=("$test")
	# ThreadSanitizer cannot cope with as much address randomisation as newer kernels have.
	[[ $build == "$top" ]] || ! setarch -R true 2>/dev/null || command=(setarch -R "${command[@]}")

	BUILD=$build timeout 3700 "${confined[@]}" "${command[@]}" >"$log" 2>&1 </dev/null
	status=$?
	skips=$(grep -c '^ok .*# SKIP' "$log")
	ok=$(($(grep -c '^ok ' "$log") - skips))
	not_ok=$(grep -c '^not ok ' "$log")
	if ((!not_ok)) && { ((status)) || ! grep -qx "1\.\.$((ok + skips))" "$log"; }; then
		not_ok=1
	fi
	((passed += ok, failed += not_ok, skipped += skips))

	if ((not_ok)); then
		echo "FAIL  $build/$test"
		grep -av -e '^ok ' -e '^#  *\(RUN\|OK\) ' "$log" | head -n 200
	else
		echo "ok    $build/$test ($ok, $((SECONDS - start)) s)"
	fi
}

# lane NAME BUILD TEST...: one after another, beside other lanes.
lane() {
	local test passed=0 failed=0 skipped=0
	for test in "${@:3}"; do
		run "$2" "$test"
	done
	echo "$passed $failed $skipped" >"$counts/$1"
}

# On one CPU, and as an ordinary user if one can reach the build.
confine() {
	local nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	confined=(taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')")
	! "${nobody[@]}" test -x "$(realpath "$top")/asan/bin/ontime" 2>/dev/null || confined+=("${nobody[@]}")
}

guests=() project=() others=()
for test; do
	case $test in
	*/guests_test.sh) guests+=("$test") ;;
	*/project/*) project+=("$test") ;; # about the build itself, so once is enough
	*) others+=("$test") ;;
	esac
done

counts=$(mktemp -d)
trap 'rm -rf "$counts"' EXIT
lane guests "$top" "${guests[@]}" &
lane plain "$top" "${others[@]}" "${project[@]}"
wait
{ confine && lane asan "$top/asan" "${others[@]}"; } &
lane tsan "$top/tsan" "${others[@]}"
wait
for name in guests plain asan tsan; do
	read -r ok not_ok skips <"$counts/$name" || ok=0 not_ok=1 skips=0
	((passed += ok, failed += not_ok, skipped += skips))
done

echo "$passed passed, $failed failed, $skipped skipped"
((!failed && passed))
