# Turns a page of the manual into scdoc's input. It knows only the Markdown that those pages use.
#   -v name=NAME -v section=N -v summary=TEXT -v from=HEADING -v to=HEADING

function plain(text) {
	gsub(/[\\*_]/, "\\\\&", text)
	return text
}

# Code is bold, and a link is its text.
function inline(text,    out, parts, count, i) {
	while (match(text, /\[[^][]*\]\([^()]*(\.md|\.h|\.c|#)[^()]*\)/)) {
		out = substr(text, RSTART + 1, RLENGTH - 1)
		sub(/\]\([^()]*\)$/, "", out)
		text = substr(text, 1, RSTART - 1) out substr(text, RSTART + RLENGTH)
	}
	count = split(text, parts, "`")
	out = ""
	for (i = 1; i <= count; i++)
		out = out (i % 2 ? plain(parts[i]) : "*" plain(parts[i]) "*")
	return out ~ /^[]#.;|:[-]/ ? "\\" out : out
}

function end_row(line,    cells, count, i, rest) {
	gsub(/\\\|/, "\001", line)
	count = split(line, cells, / *\| */)
	for (i = 3; i < count; i++)
		if (cells[i] != "")
			rest = rest (rest == "" ? "" : "; ") (count > 4 && i < count - 1 ? heads[i] " " : "") cells[i]
	gsub(/\001/, "|", cells[2])
	gsub(/\001/, "|", rest)
	print "\n" inline(cells[2]) (rest == "" ? "" : "\n\t" inline(rest))
}

BEGIN {
	print name "(" section ") \"omis\"\n\n# NAME\n\n" plain(name) " - " summary "\n\n# DESCRIPTION"
	is_on = from == ""
}
$0 == from && from != "" { is_on = 1; next }
$0 == "## omis" { next }
$0 == to && to != "" { is_on = 0 }
!is_on || /^# / && !in_code || /^<!--/ { next }
/^ *```/ { print "```"; in_code = !in_code; next }
in_code { gsub(/\\/, "\\\\\\\\"); gsub(/\t/, "    "); print; next }
/^\|---/ { next }
/^\|/ { if (in_table++) end_row($0); else split($0, heads, / *\| */); next }
{ in_table = 0 }
/^## / { print "# " toupper(substr($0, 4)); next }
/^### / { print "## " substr($0, 5); next }
/^- / { print "- " inline(substr($0, 3)); in_list = 1; next }
/^  +[^ ]/ { sub(/^ +/, ""); print (in_list ? "  " : "") inline($0); next }
{ in_list = 0; print inline($0) }
END { print "\n# SEE ALSO\n\n*omis*(1), *libomis*(3), *omis-language*(7), *omis-services*(7), *omis-nlm*(8), and the manual in share/doc/omis." }
