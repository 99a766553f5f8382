// SPDX-License-Identifier: MIT
/* The shmgc command: its table of subcommands. */
#include <limits.h>
#include <locale.h>

#include "cli.h"
#include "report.h"

#define SETTINGS \
	"max-size min-size stall-size pause-goal patience auto-evict young-enabled mode owner group "

static const struct command commands[] = {
	{ "create", run_create, "NAME", 1, 1, "ceiling " SETTINGS, "Make an empty heap" },
	{ "ls", run_ls, NULL, 0, 0, "all names ", "List heaps" },
	{ "stat", run_stat, "HEAP", 1, 1, "id ", "Show a heap's settings and statistics" },
	{ "set", run_set, "HEAP", 1, 1, "id " SETTINGS, "Change a heap's settings" },
	{ "rm", run_rm, "HEAP...\n--all", 0, INT_MAX, "id all root ",
	  "Remove heaps, or one of their roots" },
	{ "save", run_save, "HEAP FILE", 2, 2, "id root progress ",
	  "Write an image of a heap; - is standard output" },
	{ "restore", run_restore, "FILE [NAME]", 1, 2, "max-size ceiling progress ",
	  "Make a heap from an image; - is standard input" },
	{ "load", run_load, "HEAP ROOT FILE", 3, 3, "id lines progress ",
	  "Store JSON or JSON Lines in a root; - is standard input" },
	{ "get", run_get, "HEAP ROOT [JSON-POINTER]", 2, 3, "id pretty ascii lossy allow-nan ",
	  "Print a root's value, or a part of it, as JSON" },
	{ "roots", run_roots, "HEAP", 1, 1, "id names ", "List a heap's roots" },
	{ "watch", run_watch, "HEAP ROOT [JSON-POINTER]", 2, 3,
	  "id count timeout ascii lossy allow-nan ",
	  "Print a line now and whenever a root changes" },
	{ "keys", run_keys, "HEAP ROOT", 2, 2, "id at prefix count ", "List a table's keys" },
	{ "put", run_put, "HEAP ROOT KEY JSON", 4, 4, "id at key-kind ttl keep-ttl ",
	  "Set one key of a table" },
	{ "incr", run_incr, "HEAP ROOT KEY [DELTA]", 3, 4, "id at key-kind ttl keep-ttl ",
	  "Add to a counter in a table, and print the sum" },
	{ "del", run_del, "HEAP ROOT KEY", 3, 3, "id at key-kind ", "Delete one key of a table" },
	{ "gc", run_gc, "HEAP", 1, 1, "id young compact ", "Reclaim the garbage now" },
	{ "verify", run_verify, "HEAP", 1, 1, "id thorough ", "Check a heap for damage" },
	{ "reset", run_reset, "HEAP", 1, 1, "id ", "Evict every client and empty the heap" },
	{ "who", run_who, "HEAP", 1, 1, "id ", "List clients, with their sections and locks" },
	{ "why", run_why, "HEAP", 1, 1, "id ",
	  "Show the bytes held by each root, client and type" },
	{ "evict", run_evict, "HEAP CLIENT", 2, 2, "id ", "End a client, given its id from 'who'" },
	{ "top", run_top, "[HEAP...]", 0, INT_MAX, "id all count interval ",
	  "Show the heaps' activity as it happens" },
	{ "metrics", run_metrics, "[HEAP...]", 0, INT_MAX, "id all ",
	  "Print statistics in Prometheus's text format" },
	{ "run", run_run, "[--] COMMAND...", 1, INT_MAX, "param ",
	  "Run a command with heaps of its own, without the module or root" },
	{ "doctor", run_doctor, NULL, 0, 0, "", "Check the installation, and say how to mend it" },
};

static void print_help(FILE *stream)
{
	fputs("Usage: shmgc COMMAND [OPTION...] [OPERAND...]\n", stream);
	fputs("Manage and inspect shared, garbage-collected heaps.\n\n", stream);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(stream, "  %-9s%s\n", commands[i].name, commands[i].summary);
	fputs("\nEvery command takes --help and --json. See also shmgc(1).\n", stream);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(commands[i].name, name))
			return &commands[i];
	}
	die(STATUS_USAGE, "there is no command \"%s\"; 'shmgc --help' lists them", name);
}

static enum status dispatch(int argc, char **argv)
{
	const struct command *command;
	struct request request;
	int at = 1;

	if (argc > 2 && !strcmp(argv[1], "--json"))
		at++;
	if (at >= argc) {
		print_help(stderr);
		return STATUS_USAGE;
	}
	if (!strcmp(argv[at], "--help") || !strcmp(argv[at], "-h") || !strcmp(argv[at], "help")) {
		print_help(stdout);
		return STATUS_OK;
	}
	if (!strcmp(argv[at], "--version")) {
		printf("shmgc %s\n", shmgc_library_version());
		return STATUS_OK;
	}
	command = find_command(argv[at]);
	parse_arguments(command, argc - at, argv + at, &request);
	request.json |= at > 1;
	report_use_json(request.json);
	return command->run(&request);
}

int main(int argc, char **argv)
{
	enum status status;

	/* Names are decoded as UTF-8, and nothing else follows the locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	status = dispatch(argc, argv);
	flush_output();
	return status;
}
