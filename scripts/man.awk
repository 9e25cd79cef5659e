# SPDX-License-Identifier: MIT
# What the makers of manual pages share.

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return (text ~ /^\./ ? "\\&" : "") text
}

# Names from code must not be hyphenated.
function heading(title, section, name, summary) {
	return sprintf(".TH %s %d %s \"ontime %s\"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n", title, section, date,
		       version, name, summary)
}
