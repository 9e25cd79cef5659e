#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0
# The example.
. selftests/support/tap.sh

db=$scratch/db
prints deposit $'ack 1\nack 2' ledger "$db" deposit alice 2
prints deposit_goes_on 'ack 3' ledger "$db" deposit alice 1
prints odd_account 'ack 1' ledger "$db" deposit $'O\'Brien\n1' 1
prints balance 3 ledger "$db" balance alice
prints empty_account 0 ledger "$db" balance bob
prints report $'O\'Brien\\x0a1 1\nalice 3' ledger "$db" report

mkfifo "$scratch/acks"
ledger "$db" deposit bob 1000000 >"$scratch/acks" &
depositor=$!
disown
last=$({ read -r first; sleep 0.2; kill -9 $depositor; echo "$first"; cat; } <"$scratch/acks" | tail -n 1)
balance=$(ledger "$db" balance bob)
same killed_loses_no_ack 1 $((balance >= ${last#ack } && balance <= ${last#ack } + 1))
prints report_after_kill "bob $balance" sh -c "ledger '$db' report | tail -n 1"

echo 'not a database' >"$scratch/text"
refuses not_a_journal 1 'is not a journal' ledger "$scratch/text" deposit alice 1
refuses file_size_limit 1 'File too large' \
	bash -c "trap '' XFSZ; ulimit -f 100; ledger '$scratch/small' deposit alice 1000 >/dev/null"
refuses bad_count 2 Usage ledger "$db" deposit alice -1
refuses empty_name 1 'id must have' ledger "$db" balance ''
finish
