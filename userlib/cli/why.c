// SPDX-License-Identifier: MIT
/* shmgc why: who keeps the heap's objects alive. */
#include "cli.h"
#include "report.h"
#include "walk.h"

struct holder {
	const char *kind;
	char *name; /* of a root, or a client's command */
	uint64_t client;
	int pid;
	const struct holding *holding;
};

static struct holder holders[HOLDERS_MAX];
static unsigned int holder_count;
static const struct walk *walk;

static struct holder *add_holder(const char *kind)
{
	if (holder_count == HOLDERS_MAX)
		die(STATUS_FAILED, "the heap has more than %d roots and clients", HOLDERS_MAX);
	holders[holder_count].kind = kind;
	holders[holder_count].holding = &walk->holdings[holder_count];
	return &holders[holder_count++];
}

static void walk_roots(const shmgc_capture *capture)
{
	const struct shmgc_capture_entry *entry = NULL;

	while ((entry = shmgc_capture_next(capture, entry))) {
		if (entry->kind != SHMGC_ENTRY_ROOT)
			continue;
		add_holder("root")->name = allocated(strdup(shmgc_capture_entry_name(entry)));
		walk_from(entry->ref, holder_count - 1);
	}
}

/* Handles and pins are their client's. Tickets count by issuer, and all messages as one holder. */
static bool is_clients(const struct shmgc_held *held)
{
	return held->client && (held->kind == SHMGC_HELD_HANDLE || held->kind == SHMGC_HELD_PIN);
}

static int by_holder(const void *left, const void *right)
{
	const struct shmgc_held *a = left, *b = right;

	if (is_clients(a) != is_clients(b))
		return is_clients(b) - is_clients(a);
	if (is_clients(a))
		return (a->client > b->client) - (a->client < b->client);
	if (a->kind == SHMGC_HELD_TICKET && b->kind == SHMGC_HELD_TICKET)
		return (a->client > b->client) - (a->client < b->client);
	return (a->kind > b->kind) - (a->kind < b->kind);
}

static void add_holder_of(shmgc_heap *heap, const struct shmgc_held *held)
{
	static const char *const kinds[] = {
		[SHMGC_HELD_PIN] = "pins",
		[SHMGC_HELD_TICKET] = "tickets",
		[SHMGC_HELD_MESSAGE] = "messages",
	};
	const char *kind = held->kind < ARRAY_SIZE(kinds) ? kinds[held->kind] : NULL;
	uint64_t cursor = held->client - 1;
	struct shmgc_client_info client;
	struct holder *holder;

	holder = add_holder(is_clients(held) ? "client" : kind ?: "other");
	if (!held->client)
		return;
	holder->client = held->client;
	if (checked(shmgc_client_next(heap, &cursor, &client)) && client.id == held->client) {
		holder->pid = client.pid;
		holder->name = allocated(strndup(client.comm, sizeof(client.comm)));
	}
}

/* Stores them in @held unless that is NULL. Returns their number. */
static long list_held(const shmgc_capture *capture, struct shmgc_held *held)
{
	const struct shmgc_capture_entry *entry = NULL;
	long count = 0;

	while ((entry = shmgc_capture_next(capture, entry))) {
		if (entry->kind >= SHMGC_ENTRY_ROOT)
			continue;
		if (held)
			held[count] = (struct shmgc_held){ entry->ref, entry->number, entry->kind,
							   0 };
		count++;
	}
	return count;
}

static void walk_held(shmgc_heap *heap, const shmgc_capture *capture)
{
	long count = list_held(capture, NULL);
	struct shmgc_held *held = allocated(calloc(count + 1, sizeof(*held)));

	list_held(capture, held);
	qsort(held, count, sizeof(*held), by_holder);
	for (long i = 0; i < count; i++) {
		if (!i || by_holder(&held[i - 1], &held[i]))
			add_holder_of(heap, &held[i]);
		walk_from(held[i].ref, holder_count - 1);
	}
	free(held);
}

/* Most bytes first, and equals in the order of their arrays. */
static int by_bytes(const struct tally *a, const struct tally *b)
{
	if (a->bytes != b->bytes)
		return a->bytes < b->bytes ? 1 : -1;
	return (a > b) - (a < b);
}

static int holders_by_bytes(const void *left, const void *right)
{
	const struct holder *a = left, *b = right;

	return by_bytes(&a->holding->reached, &b->holding->reached);
}

static int types_by_bytes(const void *left, const void *right)
{
	const uint16_t *a = left, *b = right;

	return by_bytes(&walk->types[*a], &walk->types[*b]);
}

static void report_holders(void)
{
	qsort(holders, holder_count, sizeof(*holders), holders_by_bytes);
	begin_list("holders");
	for (const struct holder *holder = holders; holder < holders + holder_count; holder++) {
		const struct tally *reached = &holder->holding->reached;
		uint64_t shared = holder->holding->shared_bytes;

		begin_record(NULL);
		put_bytes("bytes", "BYTES", reached->bytes);
		put_bytes("retained_bytes", "RETAINED",
			  shared < reached->bytes ? reached->bytes - shared : 0);
		put_count("objects", "OBJECTS", reached->objects);
		put_text("kind", "HOLDER", holder->kind);
		put_count("client", "CLIENT", holder->client ?: UNKNOWN);
		put_count("pid", "PID", holder->pid ? (uint64_t)holder->pid : UNKNOWN);
		put_text("name", "NAME", holder->name);
		end_record();
	}
	end_list();
}

static void report_types(shmgc_heap *heap)
{
	static uint16_t ids[SHMGC_TYPE_MASK];
	size_t count = 0;

	for (uint32_t id = 1; id <= SHMGC_TYPE_MASK; id++) {
		if (walk->types[id].objects)
			ids[count++] = id;
	}
	qsort(ids, count, sizeof(*ids), types_by_bytes);
	begin_list("types");
	for (size_t i = 0; i < count; i++) {
		shmgc_type type = shmgc_type_by_id(heap, ids[i]);

		begin_record(NULL);
		put_bytes("bytes", "BYTES", walk->types[ids[i]].bytes);
		put_count("objects", "OBJECTS", walk->types[ids[i]].objects);
		put_count("version", "VERSION", shmgc_type_describe(type)->version);
		put_text("name", "TYPE", shmgc_type_describe(type)->name);
		end_record();
	}
	end_list();
}

enum status run_why(const struct request *request)
{
	shmgc_heap *heap = open_heap(request, 0, SHMGC_READ_ONLY | SHMGC_NO_ATTACH);
	shmgc_capture *capture =
		nonnull(shmgc_capture_take(heap, SHMGC_CAPTURE_HELD | SHMGC_CAPTURE_ANY_MOMENT));
	struct shmgc_heap_stats stats;

	walk = begin_walk(heap, capture);
	walk_roots(capture);
	walk_held(heap, capture);
	shmgc_capture_free(capture);
	checked(shmgc_get_stats(heap, &stats));

	begin_record(NULL);
	put_bytes("bytes", "reachable", walk->total.bytes);
	put_count("objects", "objects", walk->total.objects);
	put_bytes("frozen_bytes", stats.frozen_bytes ? "frozen" : NULL, stats.frozen_bytes);
	put_count("bad_references", walk->bad_references ? "bad references" : NULL,
		  walk->bad_references);
	report_holders();
	report_types(heap);
	end_record();
	return STATUS_OK;
}
