# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# For ontime, ontime-trace and ontime-cluster. The options are read from their --help.

_ontime_words() {
	local tool=${1##*/} command=$2 previous=$3

	case $previous in
	--backend) echo auto io_uring timerfd "$([[ $command != latency ]] || echo kmod)" ;;
	--workload) echo burst steady ;;
	--unit) echo ns us ms s min h d ;;
	--decimal) echo point comma ;;
	-p | --pid) command ls /proc | grep -x '[0-9]*' ;;
	*)
		[[ $tool == ontime || $command == '' ]] || command=
		"$1" ${command:+"$command"} --help 2>/dev/null | grep -- '^  -' | grep -o -- '--[a-z-]*'
		case $tool/$2 in
		ontime/) echo latency replay info ;;
		ontime/latency) echo burst steady ;;
		ontime-cluster/) echo members watch leave down ;;
		esac
		;;
	esac
}

_ontime() {
	local word command=

	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		case $word in
		latency | replay | info | members | watch | leave | down) command=${command:-$word} ;;
		esac
	done
	COMPREPLY=()
	# With no words, bash offers files.
	case $3 in
	--config | --pin | --unpin | --) return ;;
	esac
	[[ $command != replay || $2 == -* || $3 == --@(backend|unit|decimal) ]] || return 0
	mapfile -t COMPREPLY < <(compgen -W "$(_ontime_words "$1" "$command" "$3")" -- "$2")
}

complete -o default -F _ontime ontime ontime-trace ontime-cluster
