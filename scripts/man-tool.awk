# SPDX-License-Identifier: MIT
# A tool's manual page from its --help, and from those of its commands after it.

function add(text) {
	body = body text "\n"
}

function end_examples() {
	if (in_examples)
		add(".EE")
	in_examples = 0
}

/^Usage: / {
	end_examples()
	usage = substr($0, 8)
	is_new_paragraph = 0
	synopsis = synopsis (pages++ ? ".br\n" : "") escaped(usage) "\n"
	add(pages == 1 ? ".SH DESCRIPTION" : ".SH " toupper($2 " " $3))
	next
}

/^Examples?:/ {
	add(".PP\n" $1 "\n.PP\n.EX")
	in_examples = 1
	sub(/^[^ ]* */, "")
	if ($0 == "")
		next
}

in_examples {
	sub(/^ +/, "")
	add(escaped($0))
	next
}

/^$/ {
	is_new_paragraph = is_after_gap = 1
	next
}

is_after_gap {
	if (/^  -/)
		add(".PP\nOptions:")
	is_after_gap = 0
}

/^  / {
	sub(/^ +/, "")
	gap = match($0, /  +/) ? RSTART : match($0, / [a-z]/) && !/^-/ ? RSTART : length($0) + 1
	add(".TP\n\\fB" escaped(substr($0, 1, gap - 1)) "\\fR")
	rest = substr($0, gap)
	sub(/^ +/, "", rest)
	add(rest != "" ? escaped(rest) : "show this help, or the version")
	is_new_paragraph = 1
	next
}

{
	if (summary == "") {
		summary = tolower(substr($0, 1, 1)) substr($0, 2)
		sub(/[.:].*/, "", summary)
	}
	add((is_new_paragraph ? ".PP\n" : "") escaped($0))
	is_new_paragraph = 0
}

END {
	end_examples()
	printf "%s", heading(toupper(tool), 1, escaped(tool), summary)
	printf ".SH SYNOPSIS\n%s%s", synopsis, body
	print ".SH EXIT STATUS\nUnless it is said otherwise above: 0 on success, 1 on a failure, and 2 for"
	print "a mistake in the command line."
	print ".SH SEE ALSO\n.BR libontime (3)"
}
