// SPDX-License-Identifier: MIT
/* The subcommands that work on the entries of a table: keys, put, incr and del. */
#include "cli.h"
#include "escape.h"

/* The table that a command line names. */
struct target {
	shmgc_heap *heap;
	shmgc_handle table;
	enum shmgc_value_kind kind;
};

/* Gives @call, with a section @t, running it again for as long as it fails with EAGAIN. */
#define RETRYING(heap, call)                              \
	({                                                \
		long result_;                             \
		do {                                      \
			SECTION(t, heap);                 \
			result_ = (call);                 \
		} while (result_ < 0 && errno == EAGAIN); \
		result_;                                  \
	})

static shmgc_handle hold(shmgc_thread *t, shmgc_value value)
{
	shmgc_handle handle = shmgc_hold(t, nonnull(value));

	if (!handle)
		die_library();
	return handle;
}

static struct target open_target(const struct request *request, unsigned int flags)
{
	struct target target = { .heap = open_heap(request, 0, flags) };
	shmgc_root *root = nonnull(shmgc_root_open(target.heap, request->operands[1], 0));
	shmgc_value table;

	die_on_heap_faults();
	SECTION(t, target.heap);
	table = shmgc_pointer_get(t, shmgc_root_value(t, root), request->at ?: "");
	target.table = hold(t, table);
	target.kind = shmgc_value_kind_of(t, table);
	if (!target.kind)
		die_library();
	if (!is_table(target.kind) && !(flags && target.kind == SHMGC_VALUE_SNAPSHOT))
		die(STATUS_BAD_DATA, "expected a map or a cache, but the value's kind is %s",
		    shmgc_value_kind_name(target.kind));
	if ((request->ttl_ns || request->keep_ttl) && target.kind != SHMGC_VALUE_CACHE)
		die(STATUS_USAGE, "only a cache's entries have a time to live");
	return target;
}

static bool parse_integer(const char *text, int64_t *number)
{
	char canonical[24];

	*number = strtoll(text, NULL, 10);
	snprintf(canonical, sizeof(canonical), "%" PRId64, *number);
	return !strcmp(text, canonical);
}

/* The key that the text stands for: of the kind that was given, or one that exists, or a string. */
static struct shmgc_key choose_key(shmgc_thread *t, const struct request *request,
				   shmgc_value table)
{
	const char *text = request->operands[2];
	struct shmgc_key keys[] = { shmgc_key_string(text), shmgc_key_int(0),
				    shmgc_key_bytes(text, strlen(text)) };
	bool is_integer = parse_integer(text, &keys[1].number);

	if (request->key_kind == SHMGC_VALUE_INT && !is_integer)
		die(STATUS_USAGE, "the key \"%s\" is not an integer of 64 bits", text);
	for (struct shmgc_key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		struct shmgc_change look = { .op = SHMGC_OP_PRESENT, .key = *key };

		if (request->key_kind ?
			    key->kind == request->key_kind :
			    (key != &keys[1] || is_integer) && !shmgc_map_apply(t, table, &look, 1))
			return *key;
	}
	return keys[0];
}

static int change_entry(shmgc_thread *t, const struct request *request, const struct target *target,
			struct shmgc_change *change)
{
	shmgc_value table = shmgc_handle_value(t, target->table);

	change->key = choose_key(t, request, table);
	change->ttl_ns = request->ttl_ns;
	change->flags = request->keep_ttl ? SHMGC_KEEP_TTL : request->ttl_ns ? SHMGC_RENEW_TTL : 0;
	return shmgc_map_apply(t, table, change, 1);
}

enum status run_put(const struct request *request)
{
	struct target target = open_target(request, 0);
	const char *json = request->operands[3];
	struct shmgc_change change = { .op = SHMGC_OP_PUT };
	shmgc_handle value;

	if (target.kind == SHMGC_VALUE_WEAK_MAP)
		die(STATUS_BAD_DATA, "this is a weak map, so nothing would keep the new value");
	while (!(value = shmgc_json_parse(target.heap, json, strlen(json), NULL))) {
		if (errno == EBADMSG || errno == ERANGE)
			die(STATUS_BAD_DATA, "the value must be JSON, such as 1 or '\"text\"': %s",
			    shmgc_error());
		if (errno != ENOMEM ||
		    RETRYING(target.heap,
			     shmgc_map_make_room(t, shmgc_handle_value(t, target.table))) <= 0)
			die_library();
	}
	checked(RETRYING(target.heap, (change.value = shmgc_handle_value(t, value),
				       change_entry(t, request, &target, &change))));
	return STATUS_OK;
}

static struct shmgc_change parse_increment(const char *text)
{
	struct shmgc_change change = { .op = SHMGC_OP_INCR };
	char *end;

	errno = 0;
	change.delta = strtoll(text, &end, 10);
	if (*end && strpbrk(text, ".eE")) {
		change.op = SHMGC_OP_INCR_DOUBLE;
		errno = 0;
		change.amount = strtod(text, &end);
	}
	if (*end || end == text || errno)
		die(STATUS_USAGE, "\"%s\" is neither an integer of 64 bits nor a double", text);
	return change;
}

/* Sets @sum to a handle. An integer is added to a double as a double. */
static int increment(shmgc_thread *t, const struct request *request, const struct target *target,
		     struct shmgc_change change, shmgc_handle *sum)
{
	int err = change_entry(t, request, target, &change);

	if (err && errno == EINVAL && change.op == SHMGC_OP_INCR && change.previous &&
	    shmgc_value_kind_of(t, change.previous) == SHMGC_VALUE_DOUBLE) {
		change.op = SHMGC_OP_INCR_DOUBLE;
		change.amount = change.delta;
		err = change_entry(t, request, target, &change);
	}
	if (err && (errno == EINVAL || errno == EOVERFLOW))
		die(STATUS_BAD_DATA, "%s", shmgc_error());
	if (!err)
		*sum = hold(t, change.value);
	return err;
}

enum status run_incr(const struct request *request)
{
	struct shmgc_change change = parse_increment(request->operands[3] ?: "1");
	struct target target = open_target(request, 0);
	shmgc_handle sum = 0;

	checked(RETRYING(target.heap, increment(t, request, &target, change, &sum)));
	print_value(request, target.heap, sum);
	putchar('\n');
	return STATUS_OK;
}

enum status run_del(const struct request *request)
{
	struct target target = open_target(request, 0);
	struct shmgc_change change = { .op = SHMGC_OP_DELETE };

	checked(RETRYING(target.heap, change_entry(t, request, &target, &change)));
	if (!change.previous)
		die(STATUS_NOT_FOUND, "there is no key \"%s\"", request->operands[2]);
	return STATUS_OK;
}

/* The keys of a snapshot. Each is copied out in a section, and printed outside. */
struct listing {
	const char *prefix;
	bool ordered;
	uint64_t cursor;
	struct shmgc_key key; /* the last, of kind 0 at first; its data is @bytes */
	char bytes[SHMGC_KEY_MAX + 1];
};

/* The next key with the prefix, without reading any other. Strings come before bytes. */
static int next_in_order(shmgc_thread *t, shmgc_value snapshot, struct listing *listing,
			 struct shmgc_key *key)
{
	struct shmgc_key prefix = shmgc_key_string(listing->prefix);
	struct shmgc_range range = { .prefix = &prefix, .flags = SHMGC_EXCLUDE_MIN };
	struct shmgc_item item = { 0 };
	ssize_t found;

	range.min = listing->key.kind ? &listing->key : NULL;
	found = shmgc_sorted_range(t, snapshot, &range, &item, 1);
	if (!found) {
		prefix.kind = SHMGC_VALUE_BYTES;
		found = shmgc_sorted_range(t, snapshot, &range, &item, 1);
	}
	*key = item.key;
	return found;
}

static int next_key(shmgc_thread *t, shmgc_value snapshot, struct listing *listing)
{
	struct shmgc_key key;
	int found = listing->ordered ? next_in_order(t, snapshot, listing, &key) :
				       shmgc_map_next(t, snapshot, &listing->cursor, &key, NULL);

	if (found <= 0)
		return found;
	if (key.size > SHMGC_KEY_MAX)
		die(STATUS_DAMAGED, "a key has %zu bytes, which no table allows", key.size);
	if (key.size)
		memcpy(listing->bytes, key.data, key.size);
	listing->bytes[key.size] = 0;
	listing->key = key;
	listing->key.data = listing->bytes;
	return 1;
}

static bool has_prefix(const struct shmgc_key *key, const char *prefix)
{
	return !prefix || ((key->kind == SHMGC_VALUE_STRING || key->kind == SHMGC_VALUE_BYTES) &&
			   !strncmp(key->data, prefix, strlen(prefix)));
}

/* A packed key has JSON text after its identity. */
static void print_packed(const struct shmgc_key *key, bool json)
{
	struct shmgc_packed_header header = { 0 };
	size_t start = key->size;

	if (key->size >= sizeof(header))
		memcpy(&header, key->data, sizeof(header));
	if (header.mark && header.identity_size <= key->size - sizeof(header))
		start = sizeof(header) + header.identity_size;
	fputs(json ? "{\"packed\":" : "", stdout);
	if (json)
		print_json_string((const char *)key->data + start);
	else
		print_sentence(stdout, (const char *)key->data + start);
	fputs(json ? "}" : "", stdout);
}

static void print_key(const struct shmgc_key *key, bool json)
{
	if (key->kind == SHMGC_VALUE_INT) {
		printf("%" PRId64, key->number);
	} else if (key->kind != SHMGC_VALUE_STRING && key->kind != SHMGC_VALUE_BYTES) {
		print_packed(key, json);
	} else if (!json) {
		print_name(key->data, key->size);
	} else if (key->kind == SHMGC_VALUE_STRING) {
		print_json_text(key->data, key->size, false);
	} else {
		fputs("{\"hex\":\"", stdout);
		for (size_t i = 0; i < key->size; i++)
			printf("%02x", ((const unsigned char *)key->data)[i]);
		fputs("\"}", stdout);
	}
}

enum status run_keys(const struct request *request)
{
	struct target target = open_target(request, SHMGC_READ_ONLY);
	static struct listing listing;
	shmgc_handle snapshot;
	uint64_t printed = 0;

	listing.prefix = request->prefix;
	listing.ordered = request->prefix && target.kind == SHMGC_VALUE_SORTED_MAP;
	{
		SECTION(t, target.heap);

		snapshot = hold(t, shmgc_map_snapshot(t, shmgc_handle_value(t, target.table)));
	}
	fputs(request->json ? "[" : "", stdout);
	while ((!request->count || printed < request->count) &&
	       checked(RETRYING(target.heap,
				next_key(t, shmgc_handle_value(t, snapshot), &listing)))) {
		if (!has_prefix(&listing.key, request->prefix))
			continue;
		fputs(printed++ && request->json ? "," : "", stdout);
		print_key(&listing.key, request->json);
		fputs(request->json ? "" : "\n", stdout);
	}
	fputs(request->json ? "]\n" : "", stdout);
	return STATUS_OK;
}
