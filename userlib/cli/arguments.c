// SPDX-License-Identifier: MIT
/* The options of all subcommands, and the syntax of their values. */
#include <argp.h>
#include <grp.h>
#include <pwd.h>
#include <strings.h>

#include "cli.h"

#define DIGITS "0123456789"

enum key {
	KEY_JSON = 0x100,
	KEY_ID,
	KEY_ALL,
	KEY_NAMES,
	KEY_ROOT,
	KEY_PROGRESS,
	KEY_PRETTY,
	KEY_ASCII,
	KEY_LOSSY,
	KEY_ALLOW_NAN,
	KEY_LINES,
	KEY_YOUNG,
	KEY_COMPACT,
	KEY_THOROUGH,
	KEY_COUNT,
	KEY_INTERVAL,
	KEY_TIMEOUT,
	KEY_MAX_SIZE,
	KEY_CEILING,
	KEY_MIN_SIZE,
	KEY_STALL_SIZE,
	KEY_PAUSE_GOAL,
	KEY_PATIENCE,
	KEY_AUTO_EVICT,
	KEY_YOUNG_ENABLED,
	KEY_MODE,
	KEY_OWNER,
	KEY_GROUP,
	KEY_PARAM,
	KEY_AT,
	KEY_PREFIX,
	KEY_KEY_KIND,
	KEY_TTL,
	KEY_KEEP_TTL,
};

#define OPTION(name, key, value, help)       \
	{                                    \
		name, key, value, 0, help, 0 \
	}

static const struct argp_option all_options[] = {
	OPTION("json", KEY_JSON, NULL, "print JSON"),
	OPTION("id", KEY_ID, NULL, "HEAP is an id, not a name"),
	OPTION("all", KEY_ALL, NULL,
	       "every heap: for rm, all that you may remove; otherwise unnamed ones and other namespaces' too (root only)"),
	OPTION("names", KEY_NAMES, NULL, "print only the names"),
	OPTION("root", KEY_ROOT, "ROOT", "only this root, and not the whole heap"),
	OPTION("progress", KEY_PROGRESS, NULL, "show progress even without a terminal"),
	OPTION("pretty", KEY_PRETTY, NULL, "indent the JSON"),
	OPTION("ascii", KEY_ASCII, NULL, "escape all that is not printable ASCII"),
	OPTION("lossy", KEY_LOSSY, NULL, "print bytes as base64, NaN as null, C objects by type"),
	OPTION("allow-nan", KEY_ALLOW_NAN, NULL, "print NaN and Infinity as Python does"),
	OPTION("lines", KEY_LINES, NULL, "read JSON Lines as a list, as for *.jsonl and *.ndjson"),
	OPTION("young", KEY_YOUNG, NULL, "a young cycle will do"),
	OPTION("count", KEY_COUNT, "N", "end after N reports or keys"),
	OPTION("compact", KEY_COMPACT, NULL, "run a full cycle, however long it stops the heap"),
	OPTION("thorough", KEY_THOROUGH, NULL,
	       "also check garbage and the collector's tables; stops every client meanwhile"),
	OPTION("interval", KEY_INTERVAL, "TIME", "time between reports (1s)"),
	OPTION("timeout", KEY_TIMEOUT, "TIME", "fail after this long without a change"),
	OPTION("max-size", KEY_MAX_SIZE, "SIZE", "limit on the heap's memory, such as 4G (1G)"),
	OPTION("ceiling", KEY_CEILING, "SIZE",
	       "how far --max-size can be raised later (4 times --max-size)"),
	OPTION("min-size", KEY_MIN_SIZE, "SIZE", "memory that stays committed (0)"),
	OPTION("stall-size", KEY_STALL_SIZE, "SIZE",
	       "the most that a stopped section adds to the limit (--max-size)"),
	OPTION("pause-goal", KEY_PAUSE_GOAL, "TIME", "what young pauses should stay under (2ms)"),
	OPTION("patience", KEY_PATIENCE, "TIME",
	       "how long a running section may hold up a full heap (2s)"),
	OPTION("auto-evict", KEY_AUTO_EVICT, "yes|no",
	       "evict a client that outlasts the patience (no)"),
	OPTION("young-enabled", KEY_YOUNG_ENABLED, "yes|no", "run young cycles (yes)"),
	OPTION("mode", KEY_MODE, "OCTAL",
	       "read and write permissions (600); readers can also send and receive on channels"),
	OPTION("owner", KEY_OWNER, "USER", "the owner, by name or number"),
	OPTION("group", KEY_GROUP, "GROUP", "the group, by name or number"),
	OPTION("at", KEY_AT, "JSON-POINTER", "the table lies here within the root's value"),
	OPTION("prefix", KEY_PREFIX, "TEXT", "only strings and bytes that begin with this"),
	OPTION("key-kind", KEY_KEY_KIND, "string|integer|bytes",
	       "what KEY is (the first of these that the table has, or else a string)"),
	OPTION("ttl", KEY_TTL, "TIME|never", "set the entry's time to live"),
	OPTION("keep-ttl", KEY_KEEP_TTL, NULL, "an entry that exists keeps its expiry time"),
	OPTION("param", KEY_PARAM, "NAME=VALUE", "set a parameter of the daemon; see shmgcd(1)"),
};

struct unit {
	const char *suffix;
	uint64_t factor;
};

uint64_t parse_number(const char *text, const char *what)
{
	uint64_t number;

	errno = 0;
	number = strtoull(text, NULL, 10);
	if (!*text || text[strspn(text, DIGITS)] || errno || !number)
		die(STATUS_USAGE, "%s must be a whole number above 0, not \"%s\"", what, text);
	return number;
}

/* A decimal number and one of @units, which ends with a NULL suffix. */
static bool parse_quantity(const char *text, const struct unit *units, uint64_t *result)
{
	const char *suffix = text + strspn(text, DIGITS);
	double value;

	if (suffix == text)
		return false;
	if (*suffix == '.')
		suffix += 1 + strspn(suffix + 1, DIGITS);
	while (units->suffix && strcasecmp(units->suffix, suffix))
		units++;
	if (!units->suffix)
		return false;
	value = strtod(text, NULL) * units->factor + 0.5;
	if (value >= 0x1p63)
		return false;
	*result = value;
	return true;
}

static uint64_t parse_size(const char *text)
{
	static const struct unit units[] = {
		{ "", 1 },
		{ "B", 1 },
		{ "K", 1ULL << 10 },
		{ "KiB", 1ULL << 10 },
		{ "M", 1ULL << 20 },
		{ "MiB", 1ULL << 20 },
		{ "G", 1ULL << 30 },
		{ "GiB", 1ULL << 30 },
		{ "T", 1ULL << 40 },
		{ "TiB", 1ULL << 40 },
		{},
	};
	uint64_t bytes;

	if (!parse_quantity(text, units, &bytes))
		die(STATUS_USAGE, "\"%s\" is not a size; write it like 65536, 512M or 1.5G", text);
	return bytes;
}

/* Returns a count of @tick nanoseconds. */
static uint64_t parse_time(const char *text, uint64_t tick, uint64_t most)
{
	static const struct unit units[] = {
		{ "us", 1000 },
		{ "ms", 1000000 },
		{ "s", NS_PER_SECOND },
		{ "", NS_PER_SECOND },
		{ "m", 60 * NS_PER_SECOND },
		{ "h", 3600 * NS_PER_SECOND },
		{},
	};
	uint64_t ns;

	if (!parse_quantity(text, units, &ns))
		die(STATUS_USAGE, "\"%s\" is not a time; write it like 500us, 2ms or 1.5s", text);
	if (ns < tick || ns / tick > most)
		die(STATUS_USAGE, "the time \"%s\" is too %s", text, ns < tick ? "short" : "long");
	return ns / tick;
}

static uint32_t parse_mode(const char *text)
{
	unsigned long mode = strtoul(text, NULL, 8);

	if (!*text || text[strspn(text, "0246")] || (mode & ~0666UL))
		die(STATUS_USAGE, "\"%s\" is not a mode of read and write bits, like 640", text);
	return mode;
}

static uint32_t parse_account(const char *text, bool is_group)
{
	const struct passwd *user = is_group ? NULL : getpwnam(text);
	const struct group *group = is_group ? getgrnam(text) : NULL;
	unsigned long long number = strtoull(text, NULL, 10);

	if (user || group)
		return user ? user->pw_uid : group->gr_gid;
	if (!*text || text[strspn(text, DIGITS)] || number >= UINT32_MAX)
		die(STATUS_USAGE, "there is no %s \"%s\"", is_group ? "group" : "user", text);
	return number;
}

/* Sets @bit of the policy if @text is @set_by. */
static void parse_policy(struct request *request, const char *text, uint32_t bit,
			 const char *set_by)
{
	if (strcmp(text, "yes") && strcmp(text, "no"))
		die(STATUS_USAGE, "expected yes or no, not \"%s\"", text);
	request->policy_mask |= bit;
	request->settings.policy &= ~bit;
	if (!strcmp(text, set_by))
		request->settings.policy |= bit;
}

/* Returns the setting's SHMGC_SET_* bit, or 0 if @key is not a setting. */
static unsigned int parse_setting(struct request *request, int key, const char *text)
{
	struct shmgc_options *settings = &request->settings;

	switch (key) {
	case KEY_MAX_SIZE:
		settings->max_size = parse_size(text);
		if (settings->max_size < 1 << 20)
			die(STATUS_USAGE, "--max-size must be 1M or more, not \"%s\"", text);
		return SHMGC_SET_MAX_SIZE;
	case KEY_MIN_SIZE:
		settings->min_size = parse_size(text);
		return SHMGC_SET_MIN_SIZE;
	case KEY_STALL_SIZE:
		settings->stall_size = parse_size(text);
		return SHMGC_SET_STALL_SIZE;
	case KEY_PAUSE_GOAL:
		settings->pause_goal_us = parse_time(text, 1000, UINT32_MAX);
		return SHMGC_SET_PAUSE_GOAL;
	case KEY_PATIENCE:
		settings->patience_ms = parse_time(text, 1000000, UINT32_MAX);
		return SHMGC_SET_PATIENCE;
	case KEY_AUTO_EVICT:
		parse_policy(request, text, SHMGC_POLICY_EVICT, "yes");
		return SHMGC_SET_POLICY;
	case KEY_YOUNG_ENABLED:
		parse_policy(request, text, SHMGC_POLICY_NO_YOUNG, "no");
		return SHMGC_SET_POLICY;
	case KEY_MODE:
		settings->mode = parse_mode(text);
		return SHMGC_SET_MODE;
	case KEY_OWNER:
		settings->uid = parse_account(text, false);
		return SHMGC_SET_UID;
	case KEY_GROUP:
		settings->gid = parse_account(text, true);
		return SHMGC_SET_GID;
	default:
		return 0;
	}
}

static bool *find_switch(struct request *request, int key)
{
	switch (key) {
	case KEY_JSON:
		return &request->json;
	case KEY_ID:
		return &request->by_id;
	case KEY_ALL:
		return &request->all;
	case KEY_NAMES:
		return &request->names;
	case KEY_PROGRESS:
		return &request->progress;
	case KEY_PRETTY:
		return &request->pretty;
	case KEY_ASCII:
		return &request->ascii;
	case KEY_LOSSY:
		return &request->lossy;
	case KEY_KEEP_TTL:
		return &request->keep_ttl;
	case KEY_ALLOW_NAN:
		return &request->allow_nan;
	case KEY_LINES:
		return &request->lines;
	case KEY_THOROUGH:
		return &request->thorough;
	case KEY_YOUNG:
		return &request->young;
	case KEY_COMPACT:
		return &request->compact;
	default:
		return NULL;
	}
}

static enum shmgc_value_kind parse_key_kind(const char *text)
{
	static const enum shmgc_value_kind kinds[] = { SHMGC_VALUE_STRING, SHMGC_VALUE_INT,
						       SHMGC_VALUE_BYTES };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(text, shmgc_value_kind_name(kinds[i])))
			return kinds[i];
	die(STATUS_USAGE, "expected string, integer or bytes, not \"%s\"", text);
}

static void add_parameter(struct request *request, char *text)
{
	request->parameters = allocated(
		reallocarray(request->parameters, request->parameter_count + 1, sizeof(text)));
	request->parameters[request->parameter_count++] = text;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct request *request = state->input;
	unsigned int setting = parse_setting(request, key, text);
	bool *flag = find_switch(request, key);

	if (setting)
		request->settings_mask |= setting;
	else if (flag)
		*flag = true;
	else if (key == KEY_ROOT && request->root)
		die(STATUS_USAGE, "--root can be given only once");
	else if (key == KEY_ROOT)
		request->root = text;
	else if (key == KEY_CEILING)
		request->settings.size_ceiling = parse_size(text);
	else if (key == KEY_PARAM)
		add_parameter(request, text);
	else if (key == KEY_AT)
		request->at = text;
	else if (key == KEY_PREFIX)
		request->prefix = text;
	else if (key == KEY_KEY_KIND)
		request->key_kind = parse_key_kind(text);
	else if (key == KEY_TTL)
		request->ttl_ns = strcmp(text, "never") ? parse_time(text, 1, UINT64_MAX) :
							  SHMGC_FOREVER;
	else if (key == KEY_COUNT)
		request->count = parse_number(text, "--count");
	else if (key == KEY_INTERVAL)
		request->interval_ns = parse_time(text, 1, UINT64_MAX);
	else if (key == KEY_TIMEOUT)
		request->timeout_ns = parse_time(text, 1, UINT64_MAX);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static bool takes(const struct command *command, const struct argp_option *option)
{
	size_t size = strlen(option->name);

	for (const char *word = command->options; *word; word = strchr(word, ' ') + 1) {
		if (!strncmp(word, option->name, size) && word[size] == ' ')
			return true;
	}
	return option->key == KEY_JSON;
}

/* @argv starts with the subcommand's name. */
void parse_arguments(const struct command *command, int argc, char **argv, struct request *request)
{
	struct argp_option options[ARRAY_SIZE(all_options) + 1] = {}, *next = options;
	const struct argp parser = {
		.options = options,
		.parser = parse_option,
		.args_doc = command->operands,
		.doc = command->summary,
	};
	static char title[32];
	int first;

	for (size_t i = 0; i < ARRAY_SIZE(all_options); i++) {
		if (takes(command, &all_options[i]))
			*next++ = all_options[i];
	}
	*request = (struct request){ .interval_ns = NS_PER_SECOND, .settings = SHMGC_OPTIONS() };
	snprintf(title, sizeof(title), "shmgc %s", command->name);
	argv[0] = title;
	argp_err_exit_status = STATUS_USAGE;
	/* What follows the name of another command is that command's. */
	if (argp_parse(&parser, argc, argv,
		       strstr(command->operands ?: "", "COMMAND") ? ARGP_IN_ORDER : 0, &first,
		       request))
		die(STATUS_FAILED, "cannot read the command line");

	request->operands = argv + first;
	request->operand_count = argc - first;
	if (request->operand_count < command->min_operands ||
	    request->operand_count > command->max_operands)
		die(STATUS_USAGE, "%s takes %s; see '%s --help'", command->name,
		    command->operands ?: "no operands", title);
	if (request->all && request->operand_count)
		die(STATUS_USAGE, "give either --all or heaps, not both");
}
