# SPDX-License-Identifier: MIT
# A manual page for each call, struct and enum that a header documents.

# With its parameters in italics.
function prose(text,    out) {
	text = escaped(text)
	gsub(/&(struct|enum) /, "", text)
	while (match(text, /@[a-z_]+/)) {
		out = out substr(text, 1, RSTART - 1)
		if (out ~ /[a-zA-Z]$/)
			out = out substr(text, RSTART, RLENGTH)
		else
			out = out "\\fI" substr(text, RSTART + 1, RLENGTH - 1) "\\fR"
		text = substr(text, RSTART + RLENGTH)
	}
	return out text
}

function untabbed(text,    at) {
	while ((at = index(text, "\t")))
		text = substr(text, 1, at - 1) substr("        ", (at - 1) % 8 + 1) substr(text, at + 1)
	return text
}

function header_of(library) {
	return library == "ontime" ? "ontime.h" : "ontime/" substr(library, 8) ".h"
}

function synopsis(library, header, code) {
	return ".SH SYNOPSIS\n.nf\n#include <" header ">\n" (code == "" ? "" : ".PP\n" code) ".fi\n.PP\n" \
	       "Link with\n.BR \"pkg\\-config \\-\\-cflags \\-\\-libs " escaped(library) "\" .\n"
}

FNR == 1 {
	layer = match(FILENAME, /ontime\/(actor|store|cluster)/) ? substr(FILENAME, RSTART + 7, RLENGTH - 7) : ""
	library = "ontime" (layer == "" ? "" : "-" layer)
	header = FILENAME ~ /kq\.h$|^uapi/ ? "ontime/kq.h" : header_of(library)
}

$0 == "/**" {
	state = "summary"
	name = summary = code = ""
	split("", part)
	next
}

state ~ /summary|fields|DESCRIPTION|CONTEXT|RETURN/ {
	line = substr($0, 4)
	sub(/^ +/, "", line)
	if ($0 == " */") {
		state = "code"
	} else if (name == "") {
		name = line
		sub(/(\(\))? - .*/, "", name)
		kind = name ~ /^struct / ? "FIELDS" : name ~ /^enum / ? "VALUES" : "PARAMETERS"
		sub(/.* /, "", name)
		summary = substr(line, index(line, " - ") + 3)
	} else if ($0 ~ /^ \* @[A-Za-z_0-9]+: /) {
		state = "fields"
		part[state] = part[state] ".TP\n.I " substr($2, 2, length($2) - 2) "\n"
		part[state] = part[state] prose(substr(line, length($2) + 2)) "\n"
	} else if (line ~ /^(Context|Return): /) {
		state = toupper(substr($2, 1, length($2) - 1))
		part[state] = prose(substr(line, length($2) + 2)) "\n"
	} else if (line == "") {
		state = "DESCRIPTION"
		is_new_paragraph = part[state] != ""
	} else if (state == "summary") {
		summary = summary " " line
	} else {
		part[state] = part[state] (is_new_paragraph ? ".PP\n" : "") prose(line) "\n"
		is_new_paragraph = 0
	}
	next
}

state == "code" {
	line = untabbed($0)
	if (code == "")
		indent = sub(/^ONTIME_API /, "", line) ? length("ONTIME_API ") : 0
	else if (substr(line, 1, indent) ~ /^ *$/)
		line = substr(line, indent + 1)
	code = code escaped(line) "\n"
	if (kind == "PARAMETERS" ? $0 !~ /;$/ : $0 !~ /^}/)
		next
	state = ""
	names[++count] = name
	of[name] = library
	brief[name] = summary
	sub(/\.( .*|$)/, "", brief[name])
	codes[name] = code
	headers[name] = header
	finished = name
	body = ".SH DESCRIPTION\n" prose(summary) "\n"
	body = body (part["DESCRIPTION"] == "" ? "" : ".PP\n" part["DESCRIPTION"])
	body = body (part["fields"] == "" ? "" : ".SH " kind "\n" part["fields"])
	body = body (part["CONTEXT"] == "" ? "" : ".SH CONTEXT\n" part["CONTEXT"])
	bodies[name] = body (part["RETURN"] == "" ? "" : ".SH RETURN VALUE AND ERRORS\n" part["RETURN"])
}

# Those that the page names, the types too.
function references(name,    text, other, seen, out) {
	text = codes[name] bodies[name]
	while (match(text, /ontime_[a-z_]+/)) {
		other = substr(text, RSTART, RLENGTH)
		text = substr(text, RSTART + RLENGTH)
		if (other != name && other in of && !(other in seen))
			out = out ".BR " other " (3),\n"
		seen[other]
	}
	return out ".BR lib" of[name] " (3)\n"
}

# With the types of the callbacks that it names.
function declarations(name,    text, type, seen, out) {
	for (text = codes[name]; match(text, /ontime_[a-z_]*fn/); text = substr(text, RSTART + RLENGTH)) {
		type = substr(text, RSTART, RLENGTH)
		if (!(type in seen))
			out = out typedefs[type] ".PP\n"
		seen[type]
	}
	return out codes[name]
}

END {
	for (i = 1; i <= count; i++) {
		name = names[i]
		page = folder "/" name ".3"
		printf "%s", heading(name, 3, name, prose(brief[name])) >page
		printf "%s", synopsis(of[name], headers[name], declarations(name)) >page
		printf "%s.SH SEE ALSO\n%s", bodies[name], references(name) >page
		close(page)
	}
}
