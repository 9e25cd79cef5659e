# SPDX-License-Identifier: MIT
# A manual page for each library, with a part for each header: the comment at its top, its macros and
# callback types, and the pages that man-calls.awk makes of it. Each macro and type leads here.

function add(text) {
	overview[library] = overview[library] text
}

function link(name,    page) {
	page = folder "/" name ".3"
	print ".so man3/lib" library ".3" >page
	close(page)
}

# A line of a plain comment. One with a gap in it starts an item, and one with a tab is code.
function add_comment(line) {
	if (line == "") {
		is_apart = 1
		return
	}
	if (match(line, /^[^ \t]+  +/))
		add(".TP\n.B " escaped(substr(line, 1, index(line, " ") - 1)) "\n")
	else if (is_apart)
		add(".PP\n")
	line = substr(line, RLENGTH > 0 ? RLENGTH + 1 : 1)
	is_apart = 0
	if (sub(/^\t/, "", line))
		add(".EX\n" escaped(line) "\n.EE\n")
	else
		add(escaped(substr(line, match(line, /[^ ]/))) "\n")
}

function add_macro(line,    note) {
	note = match(line, /\/\* .* \*\//) ? substr(line, RSTART + 3, RLENGTH - 6) : ""
	sub(/[ \t]*(\/\*.*|\\)$/, "", line)
	gsub(/[ \t]+/, " ", line)
	add(note == "" ? ".PP\n" : ".TP\n")
	add("\\fB" escaped(substr(line, length("#define ") + 1)) "\\fR\n" (note == "" ? "" : escaped(note) "\n"))
}

FNR == 1 {
	add(".SH " (FILENAME ~ /\/(base|actor|store|cluster)\.h$/ && FILENAME !~ /\/(store|cluster)\/./ ? \
		    "DESCRIPTION" : "<" substr(FILENAME, match(FILENAME, /(ontime|linux)\//)) ">") "\n")
	is_apart = is_first = 1
	next
}

/^#define ONTIME_/ && $2 !~ /_H$|_API$/ { link(substr($2, 1, match($2 "(", /\(/) - 1)) }
/clang-format (off|on)/ { is_hidden = /off/; next }
is_hidden { next }

$0 == "/*" { in_comment = 1; is_apart = !is_first; next }
in_comment && $0 == " */" { in_comment = is_first = 0; next }
in_comment { add_comment(substr($0, /^ \*\t/ ? 3 : 4)); next }
/^\/\* .* \*\/$/ { is_apart = !is_first; is_first = 0; add_comment(substr($0, 4, length($0) - 6)) }
/^#define ONTIME_/ && $2 !~ /_H$/ { add_macro($0) }

/^typedef / { typedef = "" }
/^typedef /, /;$/ {
	typedef = typedef escaped(untabbed($0)) "\n"
	if (/;$/) {
		match(typedef, /ontime_[a-z_]*fn\(/)
		typedefs[substr(typedef, RSTART, RLENGTH - 1)] = typedef
		link(substr(typedef, RSTART, RLENGTH - 1))
		add(".PP\n.EX\n" typedef ".EE\n")
	}
}

# man-calls.awk has just read all of one.
finished != "" {
	add(".TP\n.BR " finished " (3)\n" prose(brief[finished]) "\n")
	finished = ""
}

END {
	about["ontime"] = "precise timers and thread pools"
	about["ontime-actor"] = "supervised actors"
	about["ontime-store"] = "persistent actors and read models on SQLite"
	about["ontime-cluster"] = "remote actors and membership on NATS"
	while ((getline line <readme) > 0 && (example == "" || line != "```"))
		if (example != "" || line ~ /^#include/)
			example = example escaped(untabbed(line)) "\n"
	for (library in overview) {
		page = folder "/lib" library ".3"
		printf "%s", heading("lib" library, 3, "lib" escaped(library), about[library]) >page
		printf "%s%s", synopsis(library, header_of(library), ""), overview[library] >page
		if (library == "ontime")
			printf ".SH EXAMPLES\n.EX\n%s.EE\n", example >page
		print ".SH SEE ALSO" >page
		count = split("ontime ontime-actor ontime-store ontime-cluster", others)
		for (i = 1; i <= count; i++)
			if (others[i] != library)
				print ".BR lib" escaped(others[i]) " (3)," >page
		print ".BR ontime (1)" >page
		close(page)
	}
}
