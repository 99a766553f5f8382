// SPDX-License-Identifier: MIT
#include <grp.h>
#include <pwd.h>

#include "cli.h"
#include "escape.h"
#include "report.h"

#define COLUMNS_MAX 16
#define TITLE_WIDTH 20

struct column {
	const char *title;
	int width;
	bool is_number;
};

/* The list that is being collected, since its widths are known only at its end. */
static struct {
	bool open;
	struct column columns[COLUMNS_MAX];
	size_t column_count, next_column;
	char **cells;
	size_t cell_count;
} table;

static bool use_json;
static int depth;
static bool needs_separator;

void report_use_json(bool json)
{
	use_json = json;
}

static void begin_json_item(const char *key)
{
	if (needs_separator)
		putchar(',');
	if (key)
		printf("\"%s\":", key);
	needs_separator = true;
}

static void open_nest(const char *key, char bracket)
{
	depth++;
	if (!use_json)
		return;
	begin_json_item(key);
	putchar(bracket);
	needs_separator = false;
}

static void close_nest(char bracket)
{
	depth--;
	if (use_json) {
		putchar(bracket);
		needs_separator = true;
	}
	if (depth)
		return;
	if (use_json)
		putchar('\n');
	needs_separator = false;
}

void begin_record(const char *key)
{
	open_nest(key, '{');
	table.next_column = 0;
}

void end_record(void)
{
	close_nest('}');
}

void begin_list(const char *key)
{
	open_nest(key, '[');
	table.open = true;
}

static void print_cell(size_t index, const char *text)
{
	const struct column *column = &table.columns[index];
	int padding = column->width - text_width(text);
	bool last = index + 1 == table.column_count;

	if (column->is_number)
		printf("%*s%s", padding, "", text);
	else
		printf("%s%*s", text, last ? 0 : padding, "");
	fputs(last ? "\n" : "  ", stdout);
}

static void print_table(void)
{
	if (needs_separator)
		putchar('\n');
	needs_separator = true;
	for (size_t i = 0; i < table.column_count; i++)
		print_cell(i, table.columns[i].title);
	for (size_t i = 0; i < table.cell_count; i++) {
		print_cell(i % table.column_count, table.cells[i]);
		free(table.cells[i]);
	}
	free(table.cells);
}

void end_list(void)
{
	if (table.cell_count)
		print_table();
	memset(&table, 0, sizeof(table));
	close_nest(']');
}

static void add_cell(const char *title, char *text, bool is_number)
{
	struct column *column = &table.columns[table.next_column++];

	if (table.next_column > table.column_count) {
		*column = (struct column){ title, text_width(title), is_number };
		table.column_count++;
	}
	if (text_width(text) > column->width)
		column->width = text_width(text);
	table.cells = allocated(reallocarray(table.cells, table.cell_count + 1, sizeof(text)));
	table.cells[table.cell_count++] = text;
}

static void show(const char *title, const char *text, bool is_number)
{
	char *escaped;

	if (!title)
		return;
	escaped = escape_name(text ?: "-");
	if (table.open) {
		add_cell(title, escaped, is_number);
		return;
	}
	printf("%-*s %s\n", TITLE_WIDTH, title, escaped);
	free(escaped);
	needs_separator = true;
}

void put_text(const char *key, const char *title, const char *text)
{
	if (!use_json) {
		show(title, text, false);
		return;
	}
	begin_json_item(key);
	if (text)
		print_json_string(text);
	else
		fputs("null", stdout);
}

void put_name(const char *name)
{
	char *escaped;

	if (use_json) {
		put_text(NULL, NULL, name);
		return;
	}
	escaped = escape_name(name);
	puts(escaped);
	free(escaped);
}

void put_flag(const char *key, const char *title, bool flag)
{
	if (!use_json) {
		show(title, flag ? "yes" : "no", false);
		return;
	}
	begin_json_item(key);
	fputs(flag ? "true" : "false", stdout);
}

static void put_number(const char *key, const char *title, uint64_t number, const char *text)
{
	if (!use_json) {
		show(title, number == UNKNOWN ? NULL : text, true);
	} else if (number == UNKNOWN) {
		put_text(key, title, NULL);
	} else {
		begin_json_item(key);
		printf("%" PRIu64, number);
	}
}

void put_count(const char *key, const char *title, uint64_t count)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, count);
	put_number(key, title, count, text);
}

const char *format_size(char text[SIZE_TEXT_MAX], uint64_t bytes)
{
	const char *unit = "BKMGTPE";
	double value = bytes;

	for (; value >= 1024; value /= 1024)
		unit++;
	snprintf(text, SIZE_TEXT_MAX, "%.*f%c", value < 100 && value != (int)value, value, *unit);
	return text;
}

void put_bytes(const char *key, const char *title, uint64_t bytes)
{
	char text[SIZE_TEXT_MAX];

	put_number(key, title, bytes, format_size(text, bytes));
}

void put_time(const char *key, const char *title, uint64_t ns)
{
	char text[24];

	if (ns < 999500)
		snprintf(text, sizeof(text), "%.0fus", ns / 1e3);
	else if (ns < 999500000)
		snprintf(text, sizeof(text), "%.3gms", ns / 1e6);
	else if (ns < 100 * NS_PER_SECOND)
		snprintf(text, sizeof(text), "%.3gs", ns / 1e9);
	else
		snprintf(text, sizeof(text), "%.0fs", ns / 1e9);
	put_number(key, title, ns, text);
}

void put_word(const char *key, const char *title, uint64_t word)
{
	char text[24];

	snprintf(text, sizeof(text), "0x%" PRIx64, word);
	put_text(key, title, text);
}

void put_user(const char *key, const char *title, uint32_t uid)
{
	const struct passwd *user = use_json ? NULL : getpwuid(uid);

	if (user)
		put_text(key, title, user->pw_name);
	else
		put_count(key, title, uid);
}

void put_group(const char *key, const char *title, uint32_t gid)
{
	const struct group *group = use_json ? NULL : getgrgid(gid);

	if (group)
		put_text(key, title, group->gr_name);
	else
		put_count(key, title, gid);
}

void put_mode(const char *key, const char *title, uint32_t mode)
{
	char text[16];

	snprintf(text, sizeof(text), "%04o", mode);
	put_text(key, title, text);
}

/* The kernel's names of tasks need not end with a NUL. */
void put_command(const char *title, const char comm[16])
{
	char text[17] = "";

	put_text("command", title, memcpy(text, comm, 16));
}
