# SPDX-License-Identifier: MIT
#
# usage: awk -v directory=DIR -f packaging/man-page.awk HEADER
#
# Turn a public header, which is the reference for its calls, into DIR/shmgc-NAME.3. Each call gets
# a page that leads there. Blank lines part the entries: a comment and what it describes.

function escaped(text)
{
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/\t/, "    ", text)
	return "\\&" text
}

function print_comment(    i, line)
{
	for (i = 1; i <= comments; i++) {
		line = comment[i]
		if (line == "") {
			body = body ".sp\n"
			continue
		}
		# Errors, fields and examples have a line each.
		if (line ~ /^([ \t]|E[A-Z2]+(,|  )|@[a-z_]+:)/)
			body = body ".br\n"
		line = escaped(line)
		gsub(/@[a-z_]+/, "\\fI&\\fP", line)
		gsub(/@/, "", line)
		body = body line "\n"
	}
}

function end_entry()
{
	if (code != "") {
		body = body ".PP\n.nf\n.ft B\n" code ".ft R\n.fi\n.RS 4\n"
		print_comment()
		body = body ".RE\n"
	} else if (comments && !hidden) {
		body = body ".PP\n"
		print_comment()
	}
	code = ""
	comments = hidden = 0
}

function add_code(line)
{
	if (line !~ /^[ \t}]/) {
		name = match(line, /(shmgc|SHMGC)_[A-Za-z0-9_]+\(/) ? substr(line, RSTART, RLENGTH - 1) : ""
		private = name ~ /(_|_slow|_sized)$/ || line ~ /^#define [A-Z_]+_( |$)|^typedef .*_;/
		if (name != "" && !private && !(name in seen))
			names = names (names == "" ? "" : ", ") name
		private = private || name in seen
		if (name != "" && !private)
			seen[name]
	}
	hidden = hidden || private
	if (!private)
		code = code escaped(line) "\n"
}

FNR == 1 || done { next }
/^SHMGC_END_DECLS_/ { done = 1; next }
continued { continued = /\\$/; next }
in_body { in_body = !/^}/; next }
/^{/ { in_body = 1; next }

/^\/\*/ || in_comment {
	in_comment = !/\*\/$/
	sub(/ ?\*\/$/, "")
	sub(/^(\/\*+| \*) ?/, "")
	if ($0 != "" || (comments && in_comment))
		comment[++comments] = $0
	next
}

/^#(if|else|endif|include|define SHMGC_[A-Z_]*H$)|^SHMGC_BEGIN_DECLS_/ { next }
/^$/ { end_entry(); next }

{
	continued = /\\$/
	if (match($0, /^#define [A-Za-z0-9_]+\([^)]*\)/))
		$0 = substr($0, 1, RLENGTH)
	sub(/^(SHMGC_INLINE_|static inline) /, "")
	sub(/ SHMGC_ZERO_;/, ";")
	add_code($0)
}

END {
	end_entry()
	page = FILENAME
	gsub(/^.*\/|\.h$/, "", page)
	file = directory "/shmgc-" page ".3"
	printf ".TH SHMGC\\-%s 3 \"\" shmgc\n.ad l\n.nh\n", toupper(page) > file
	printf ".SH NAME\n%s \\- libshmgc's <shmgc/%s.h>\n", names, page > file
	print ".SH SYNOPSIS\n.B #include <shmgc.h>\n.PP\nLink with \\fB\\-lshmgc\\fP." > file
	printf ".SH DESCRIPTION\n%s", body > file
	print ".SH ERRORS\nA call that fails sets \\fIerrno\\fP and leaves a message for" > file
	print ".BR shmgc_error (3),\nwhich also lists the errors that all calls share." > file
	print ".SH SEE ALSO\n.BR shmgc (1)" > file
	for (name in seen) {
		print ".so man3/shmgc-" page ".3" > (directory "/" name ".3")
		close(directory "/" name ".3")
	}
}
