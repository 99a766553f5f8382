// SPDX-License-Identifier: MIT
/*
 * A weak map is a map whose entries hold weak references to their values. An entry is dead once its
 * value has been collected. No entry dies while a section that could have seen it alive is open, so
 * all who make an announced update get the same results.
 *
 * The collector does not say which entries have died, so writers sweep for them. A cursor goes round
 * the trie, several entries for each change. Each dead entry is removed by an update of its own,
 * which suits lanes. A writer that dies while it sweeps only leaves some for the next round.
 */
#include "base/error.h"
#include "runtime/object.h"
#include "runtime/weak.h"
#include "tables/map.h"
#include "tables/named.h"
#include "tables/notes.h"
#include "tables/publish.h"
#include "tables/trie.h"
#include "tables/weak_map.h"

#define RUN_ENTRIES 16 /* a run has this many, and the rest of its last bucket */
#define CHANGES_PER_RUN 4
#define CLAIM_TRIES 32 /* each that is lost means that another writer has swept a run */
#define SHED_ENTRIES 1024 /* the most that go at one try in a full heap */

/* The dead entries that one step of the cursor has passed. */
struct run {
	struct entry *dead[RUN_ENTRIES + BUCKET_MAX];
	size_t count;
};

static void *new_notes(shmgc_thread *t)
{
	return form_new(t, FORM_WEAK_NOTES, 0);
}

static shmgc_value unwrap(shmgc_thread *t, const struct entry *entry)
{
	void *value;

	if (shmgc__weak_read(t, object_of(entry->value), &value))
		return NULL;
	return value ?: no_value(shmgc__fail(ENOENT, "the map has no such key"));
}

/* One that cannot be read counts as alive, and unwrap() then reports the failure. */
static bool is_hidden(shmgc_thread *t, const struct entry *entry)
{
	void *value;

	return !shmgc__weak_read(t, object_of(entry->value), &value) && !value;
}

static bool is_dead(const struct update *update, const struct entry *entry)
{
	return is_hidden(update->t, entry);
}

static uint64_t count_hidden(shmgc_thread *t, const struct tree *tree)
{
	uint64_t cursor = 0, count = 0;
	const struct entry *entry;

	while ((entry = shmgc__trie_next(tree, &cursor)))
		count += is_hidden(t, entry);
	return count;
}

/* A value that is no object would never go. The few numbers that are objects are refused too. */
static int admit(struct update *update, struct entry *entry, const struct shmgc_change *change,
		 const struct entry *old)
{
	enum form form = form_of(update->t, change->value);
	shmgc_weak *weak;

	(void)old;
	if (form == FORM_ERROR)
		return -1;
	if (!shmgc_is_object(change->value) || form == FORM_INT || form == FORM_DOUBLE)
		return shmgc__fail(
			EINVAL,
			"a weak map cannot hold null, a boolean, a number, a string of up to %d bytes or an empty snapshot: these are never collected",
			SHORT_STRING_MAX);
	weak = shmgc_weak_new(update->t, change->value);
	if (!weak)
		return -1;
	shmgc_store(update->t, &entry->value, value_of(weak));
	return 0;
}

/*
 * Moves *@cursor on by one run, or back to 0 at the end. It stops only at the start of a bucket,
 * since removing an entry changes the order of the others there.
 */
static int find_run(shmgc_thread *t, const struct map *map, uint64_t *cursor, struct run *run)
{
	struct view view = { .t = t, .policy = &shmgc__weak_map };

	run->count = 0;
	if (view_current(&view, map))
		return -1;
	for (size_t seen = 0;; seen++) {
		struct entry *entry = shmgc__view_next_stored(&view, cursor);

		if (!entry || (seen >= RUN_ENTRIES && trie_has_entered_bucket(*cursor))) {
			*cursor = entry ? *cursor - 1 : 0;
			return 0;
		}
		if (run->count < RUN_ENTRIES + BUCKET_MAX && is_hidden(t, entry))
			run->dead[run->count++] = entry;
	}
}

/* Adds to *@removed. A key that has been given a new value since stays. */
static int remove_run(shmgc_thread *t, struct map *map, const struct run *run, size_t *removed)
{
	for (size_t i = 0; i < run->count; i++) {
		struct shmgc_key key = entry_key(&shmgc__weak_map.tree->entry, run->dead[i]);
		struct shmgc_change changes[] = { { .op = SHMGC_OP_ABSENT, .key = key },
						  { .op = SHMGC_OP_DELETE, .key = key } };
		struct batch batch = { changes, 2, .only_removes = true, .one_key = true };

		if (!shmgc__publish(t, &shmgc__weak_map, map, &batch))
			++*removed;
		else if (errno != EEXIST)
			return -1;
	}
	return 0;
}

/* Each run is claimed, so that writers who sweep at the same time do not repeat each other. */
static void sweep(shmgc_thread *t, struct map *map, size_t changes)
{
	struct weak_notes *notes = (struct weak_notes *)notes_of(map);
	uint64_t before = __atomic_fetch_add(&notes->changes, changes, __ATOMIC_RELAXED);
	uint64_t runs = (before % CHANGES_PER_RUN + changes) / CHANGES_PER_RUN;
	int saved = errno;
	size_t removed = 0;
	struct run run;

	for (unsigned int lost = 0; runs && lost < CLAIM_TRIES;) {
		uint64_t from = __atomic_load_n(&notes->cursor, __ATOMIC_RELAXED), to = from;

		if (find_run(t, map, &to, &run))
			break;
		if (!__atomic_compare_exchange_n(&notes->cursor, &from, to, false, __ATOMIC_RELAXED,
						 __ATOMIC_RELAXED)) {
			lost++;
			continue;
		}
		if (remove_run(t, map, &run, &removed))
			break;
		runs--;
	}
	errno = saved;
}

static int make_room(shmgc_thread *t, struct map *map, const struct batch *batch)
{
	uint64_t refused = shmgc__take_refused_bytes(), cursor = 0;
	size_t removed = 0;
	struct run run;
	int err;

	(void)batch;
	if (!refused)
		return 0;
	shmgc__reserve_begin(t);
	do {
		err = find_run(t, map, &cursor, &run) ?: remove_run(t, map, &run, &removed);
	} while (!err && cursor && removed < SHED_ENTRIES);
	shmgc__reserve_end(t);
	if (!removed && err && errno == EAGAIN)
		shmgc__note_refused_bytes(refused);
	return removed ? 1 : err;
}

const struct map_policy shmgc__weak_map = {
	.kind = SHMGC_VALUE_WEAK_MAP,
	.form = FORM_WEAK_MAP,
	.snapshot_form = FORM_WEAK_SNAPSHOT,
	.tree = &shmgc__plain_trie.tree,
	.new_notes = new_notes,
	.unwrap = unwrap,
	.is_hidden = is_hidden,
	.count_hidden = count_hidden,
	.is_dead = is_dead,
	.admit = admit,
	.published = sweep,
	.make_room = make_room,
};

shmgc_value shmgc_weak_map_new(shmgc_thread *t)
{
	return value_of(shmgc__map_new(t, &shmgc__weak_map));
}

static void *create_weak_map(shmgc_thread *t, const struct table_request *request)
{
	(void)request;
	return shmgc_weak_map_new(t);
}

static int check_weak_map(enum form form)
{
	return form == FORM_WEAK_MAP ? 0 : shmgc__wrong_kind(form, "a weak map");
}

shmgc_handle shmgc_weak_map_open(shmgc_heap *heap, const char *root, unsigned int flags)
{
	static const struct table_request request = { create_weak_map, check_weak_map, NULL };

	return shmgc__table_open(heap, root, flags, &request);
}
