#!/usr/bin/env bash
# SPDX-License-Identifier: GPL-2.0
. selftests/support/tap.sh
export TZ=UTC

# dry TEXT [OPTION]...: the dry run of TEXT, as "offset row|offset row|" with short offsets.
dry() {
	printf '%b' "$1" >"$scratch/t.csv"
	ontime replay --dry-run "${@:2}" "$scratch/t.csv" >"$scratch/out" || return
	sed -E 's/\.?0*\t/ /' "$scratch/out" | tr '\n' '|'
}

reads() { prints "$1" "$2" dry "${@:3}"; }
rejects() { refuses "$1" 1 "t.csv:$2" dry "${@:3}"; }

want='0.25 a|1.5 b|'
reads clean "$want" 'delay,message\n1.5 s,b\n250ms,a\n'
reads bom_crlf_and_no_last_newline "$want" '\xef\xbb\xbfdelay,message\r\n1.5s,b\r\n250ms,a'
reads old_mac_line_ends "$want" 'delay,message\r1.5s,b\r250ms,a\r'
reads semicolons_and_decimal_commas "$want" 'Delay (s);Message\n1,500;b\n0,25;a\n'
reads tabs_and_spaces "$want" ' MESSAGE \tdelay_ms\n b \t 1500\na\t2.5e2\n'
reads title_and_blank_rows "$want" 'Delay report, May\n\n,\ndelayMs,message\n\n1500,b\n,\n250,a\n \n'
reads quotes_and_spare_columns "$want" '"delay","message",,\n"1,5 s","b",,\n"250 ms","a"\n'
reads unit_option "$want" 'delay,message\n1500000,b\n250000,a\n' --unit us
reads clock_and_compound_forms "$want" 'delay,message\n1s 500ms,b\n0:00:00.25,a\n'
reads grouped_digits "$want" 'delay_us,message\n"1,500,000",b\n250 000,a\n'
reads decimal_option "$want" 'delay_ms,message\n"1,500",b\n250,a\n' --decimal point
reads column_option "$want" 'time,delay,message\nx,1.5s,b\ny,.25s,a\n' --column delay
reads column_of_any_name "$want" 'Total wait (ms),message\n1500,b\n250,a\n' --column 'total wait (ms)'
reads title_that_says_time "$want" '2024-01-01,\nTime,10:00\nHost,web-1\ndelay,message\n1.5s,b\n250ms,a\n'
reads message_that_says_time '0.25 time|' 'delay,message\n.25s,time\n'
reads semicolons_and_decimal_points "$want" 'delay_s;message\n1.500;b\n0.250;a\n'
reads tabs_and_bare_quotes '1 "a" b|2 c|' 'delay\tmessage\n1s\t"a" b\n2s\t"c"\n'
printf '\xef\xbb\xbfdelay\tmessage\r\n1s\t\xc3\xa9\r\n' | iconv -f UTF-8 -t UTF-16LE >"$scratch/16.csv"
prints utf16 $'1.000000000\t\xc3\xa9' ontime replay --dry-run "$scratch/16.csv"
reads speed '0.025 a|0.15 b|' 'delay,message\n1.5s,b\n250ms,a\n' --speed 10
reads nanoseconds_are_exact '86400.000000001 a|' 'delay,message\n86400.000000001s,a\n'
reads ties_keep_file_order '0 z|1 c|1 a|1 b|' 'delay,message\n1s,c\n1000ms,a\n0,z\n1s,b\n'
reads row_is_printed_as_clean_csv '1.5 1.5,"x,y",3|' 'delay_s;a;b\r\n1,5;x,y; 3\r\n'
reads one_column '1.5 1.5|' 'delay_s\n1,5\n'
reads quotes_in_text '1 3" disk|2 a "b"|c|' 'delay,message\n1s,3" disk\n2s,"a ""b""\r\nc"\n'
reads header_alone '' 'delay,message\n'

want='0 a|90.25 b|'
reads iso "$want" 'time,message\n2024-03-01T01:00:30.25+01:00,b\n2024-02-29T23:59:00Z,a\n'
reads iso_loosely "$want" 'Timestamp;message\n2024-03-01 0:00:30,25;b\n20240229T2359;a\n'
reads epoch_seconds "$want" 'time,message\n1700000090.25,b\n1700000000,a\n'
reads epoch_milliseconds "$want" 'timestamp,message\n1700000090250,b\n1700000000000,a\n'
reads epoch_with_a_unit "$want" 'time_ms,message\n90350,b\n100,a\n'
reads half_days "$want" '@timestamp,message\n2024-03-01 12:00:30.25 AM,b\n2024-02-29 11:59 pm,a\n'
reads timestamps_of_any_name "$want" 'ts,message\n1700000090.25,b\n1700000000,a\n' --column ts
reads epoch_with_an_exponent "$want" 'time,message\n1.70000009025e+09,b\n1.700000000e9,a\n'
export TZ='CET-1CEST,M3.5.0,M10.5.0/3'
reads local_clocks_change '0 a|3600 b|' 'time,message\n2024-03-31 01:30,a\n2024-03-31 03:30,b\n'
reads zone_in_the_header '0 a|7200 b|' 'Time (UTC),message\n2024-03-31 01:30,a\n2024-03-31 03:30,b\n'
rejects repeated_local_hour '2: the time "2024-10-27 02:30" is repeated' 'time\n2024-10-27 02:30\n'
export TZ=UTC

keyed='delay_s,key,message\n9,k,late\n0,k,first\n5,k,second\n4,k,early\n1,,x\n1,,y\n10,k,third\n'
reads earliest_row_of_a_key '0 first|1 x|1 y|' "$keyed"
reads key_window_is_in_trace_time '0 first|0.1 x|0.1 y|0.5 second|1 third|' "$keyed" \
	--key-hold 5s --speed 10

rejects empty '1: it is empty' ''
rejects no_header '1: no header names' '1s,a\n'
rejects two_times '1: two columns give the time' 'time,delay\n1,2\n'
rejects no_unit '3: the delay "5" needs a unit' 'delay\n1s\n5\n'
rejects two_units '1: the header and --unit' 'delay_ms\n1\n' --unit s
rejects unknown_unit '2: the delay "5 weeks" has an unknown unit' 'delay\n5 weeks\n'
rejects negative '2: the delay "-1s" is negative' 'delay\n-1s\n'
rejects missing '2: the delay "" is empty' 'delay,message\n,a\n'
rejects too_long '2: the delay "1e30s" is longer' 'delay\n1e30s\n'
rejects minutes_or_hours '2: the delay "1:30" may be' 'delay\n1:30\n'
rejects thousands_or_decimals '2: "1,500" may have' 'delay_ms,message\n"1,500",a\n'
rejects point_among_commas '3: "1.500" may have' 'delay_ms;message\n0,5;a\n1.500;b\n'
rejects unquoted_decimal_comma '2: 3 fields, but' 'delay_s,message\n1,5,a\n'
rejects short_row '4: only 1 of' 'delay,message\n1s,"a\nb"\n2s\n'
rejects open_quote '2: a quote opens' 'delay,message\n1s,"a\n2s,b\n'
rejects stray_quote '2: a stray quote' 'delay,message\n1s,"a"b\n'
rejects binary '2: a NUL byte' 'delay\n\0'
rejects no_such_day '2: the time "2023-02-29" is a date or time that does not' 'time\n2023-02-29\n'
rejects day_or_month '2: the time "01/02/2024" is neither' 'time\n01/02/2024\n'
rejects mixed_zones '3: the time "2024-01-01T01:00" mixes' 'time\n2024-01-01T00:00Z\n2024-01-01T01:00\n'
rejects small_epoch '2: the time "250" needs a unit' 'time\n250\n'
rejects mixed_epochs '3: the time "1700000000000" seems' 'time\n1700000000\n1700000000000\n'
rejects rounded_epoch '2: the time "1.70407E+12" has been rounded' 'time\n1.70407E+12\n'
for date in 20240131 2024013112 202401311230 20240131123059; do
	rejects "packed_date_$date" "2: the time \"$date\" may be a date" "time\n$date\n"
done
reads packed_date_with_a_unit '0 2024013112|' 'time_s\n2024013112\n'
rejects cut_epoch '3: the time "170000000" is decades' 'time\n1700000000\n170000000\n'
rejects zero_epoch '3: the time "1700000000" is decades' 'time\n0\n1700000000\n'
rejects no_date '2: the time "09:30:00" has no date' 'time\n09:30:00\n'
rejects point_among_semicolons '2: "1.500" may have' 'delay_ms;message\n1.500;a\n250;b\n'
rejects row_above_the_header '1: this looks like a row' '1s,a\ndelay,message\n2s,b\n'
rejects second_header '3: the header is here a second' 'delay,message\n1s,a\ndelay,message\n'
rejects bad_row_between_headers '2: the delay "x"' 'delay,message\nx,a\ndelay,message\n1s,b\n'
rejects workbook ' this is a workbook' 'PK\003\004\0'
rejects long_key '2: the key is longer' "delay,key\n0,$(printf '%0256d' 0)\n"
rejects controls_are_escaped '2: the delay "\x1b[2J"' 'delay\n\033[2J\n'
rejects hold_without_keys ' --key-hold needs' 'delay\n0\n' --key-hold 1s
rejects absolute_delays ' --absolute needs' 'delay\n0\n' --absolute
refuses no_file 1 'No such file' ontime replay "$scratch/none"
refuses bad_speed 2 '--speed takes' ontime replay --speed 0 -
refuses endless_input 1 'stdin:20000001: past the limit' sh -c 'yes 1s | ontime replay -'
refuses long_row 1 'stdin:2: the row is longer' sh -c 'printf "delay\n%02000000d\n" 0 | ontime replay -'
truncate -s 3G "$scratch/big"
refuses big_file 1 'limit of 2 GiB' ontime replay "$scratch/big"
refuses full_disk 1 'No space left' sh -c 'printf "delay\n0\n" | ontime replay - >/dev/full'

prints json '[1000,"a\"\u001b"]' json '[.offset_ns,.text]' \
	sh -c 'printf "delay,message\n1us,a\"\033\n" | ontime replay --json -'

for backend in auto timerfd; do
	start=$(date +%s%N)
	prints "plays_on_$backend" $'deploy of v2.4 started\ndraining connections\nweb-1 is healthy\nweb-2 is healthy\ndeploy finished' \
		ontime replay --backend "$backend" --speed 10 examples/deploy.csv
	same "not_early_on_$backend" 1 $(($(date +%s%N) - start >= 120000000))
	same "summary_on_$backend" 1 "$(grep -c '^late by: median' "$scratch/stderr")"
done

due=$(($(date +%s%N) + 150000000))
printf 'time_ns,message\n%s,soon\n1000,past\n' "$due" >"$scratch/t.csv"
prints absolute $'past\nsoon' ontime replay --absolute "$scratch/t.csv"
same absolute_is_not_early 1 $(($(date +%s%N) >= due))

printf 'delay,message\n0,first\n1h,second\n' >"$scratch/t.csv"
mkfifo "$scratch/pipe"
ontime replay "$scratch/t.csv" >"$scratch/pipe" &
prints rows_are_flushed first timeout 20 head -n 1 "$scratch/pipe"
kill $!

# Under the sanitizers, a hundredth of it.
rows=10000000
[[ $BUILD != *san ]] || rows=100000
{ echo delay_ns && seq "$rows" -1 1; } >"$scratch/t.csv"
prints many_rows "$(seq "$rows" | cksum)" sh -c "ontime replay '$scratch/t.csv' | cksum"

finish
