// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "index.h"

#define HEAP_SIZE (1ULL << 30)
#define FIRST_BUCKETS 64

/* What one section indexes. It is read before the section, so that no cycle waits for a disk. */
#define CHUNK_BYTES 8192

static _Noreturn void die(void)
{
	errx(1, "%s", shmgc_error());
}

static shmgc_thread *enter(const struct index *index)
{
	shmgc_thread *t = shmgc_enter(index->heap);

	if (!t)
		die();
	return t;
}

void index_create(struct index *index, size_t segments)
{
	shmgc_heap *heap = shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = HEAP_SIZE));
	shmgc_type table_type;
	struct table *table;
	shmgc_thread *t;

	if (!heap)
		die();
	index->heap = heap;
	index->table = shmgc_root_open(heap, "table", SHMGC_CREATE);
	index->term_type = shmgc_define(heap, SHMGC_ARRAY_TYPE(struct term, text, SHMGC_REF(next)));
	index->segment_type = shmgc_define(heap, SHMGC_ARRAY_TYPE(struct segment, buckets,
								  SHMGC_REF(buckets[0])));
	table_type = shmgc_define(heap,
				  SHMGC_ARRAY_TYPE(struct table, segments, SHMGC_REF(segments[0])));
	if (!index->table || !index->term_type || !index->segment_type || !table_type)
		die();

	t = enter(index);
	table = shmgc_new_array(t, table_type, segments);
	if (!table || shmgc_root_set(t, index->table, table))
		die();
	shmgc_leave(t);
}

static struct term **bucket_of(struct segment *segment, const char *word, size_t length)
{
	return &segment->buckets[XXH64(word, length, 0) & (shmgc_length(segment) - 1)];
}

static struct term *find(struct segment *segment, const char *word, size_t length)
{
	struct term *term = *bucket_of(segment, word, length);

	while (term && (shmgc_length(term) != length || memcmp(term->text, word, length)))
		term = term->next;
	return term;
}

static void link_term(shmgc_thread *t, struct segment *segment, struct term *term)
{
	struct term **bucket = bucket_of(segment, term->text, shmgc_length(term));

	shmgc_store(t, &term->next, *bucket);
	shmgc_store(t, bucket, term);
	segment->terms++;
}

/* The segment under @draft, which is first made or enlarged if it has no room for a term. */
static struct segment *with_room(const struct index *index, shmgc_thread *t, shmgc_handle draft)
{
	struct segment *old = shmgc_handle_get(t, draft), *new;
	size_t buckets = old ? shmgc_length(old) : 0;

	if (old && old->terms < buckets)
		return old;
	new = shmgc_new_array(t, index->segment_type, old ? 4 * buckets : FIRST_BUCKETS);
	if (!new || shmgc_handle_set(t, draft, new))
		return NULL;
	for (size_t i = 0; i < buckets; i++) {
		for (struct term *term = old->buckets[i], *next; term; term = next) {
			next = term->next;
			link_term(t, new, term);
		}
	}
	return new;
}

/* Adding a word twice changes nothing, so after a failure this can simply be repeated. */
static bool try_add_words(const struct index *index, shmgc_thread *t, shmgc_handle draft,
			  unsigned int file, const char *text, const char *end)
{
	struct segment *segment = with_room(index, t, draft);

	while (segment && text < end) {
		const char *word = text;
		struct term *term;

		while (text < end && is_word_byte(*text))
			text++;
		if (text == word) {
			text++;
			continue;
		}

		term = find(segment, word, text - word);
		if (!term) {
			term = shmgc_new_array(t, index->term_type, text - word);
			if (!term)
				return false;
			memcpy(term->text, word, text - word);
			link_term(t, segment, term);
			segment = with_room(index, t, draft);
		}
		term->files |= 1ULL << file;
	}
	return segment;
}

static void add_words(const struct index *index, shmgc_handle draft, unsigned int file,
		      const char *text, size_t size)
{
	bool done;

	do {
		shmgc_thread *t = enter(index);

		done = try_add_words(index, t, draft, file, text, text + size);
		shmgc_leave(t);
	} while (!done && errno == EAGAIN);
	if (!done)
		die();
}

/* Returns false if the file could not be read to its end. */
static bool add_file(const struct index *index, shmgc_handle draft, unsigned int file,
		     const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t kept = 0; /* of a word that may go on in the next chunk */
	char *text = NULL;
	ssize_t got;

	if (fd < 0)
		return false;
	for (;;) {
		size_t size, whole;

		text = realloc(text, kept + CHUNK_BYTES);
		if (!text)
			err(1, "%s", path);
		got = read(fd, text + kept, CHUNK_BYTES);
		if (got <= 0)
			break;

		size = kept + got;
		for (whole = size; whole > kept && is_word_byte(text[whole - 1]);)
			whole--;
		if (whole > kept) {
			add_words(index, draft, file, text, whole);
			size -= whole;
			memmove(text, text + whole, size);
		}
		kept = size;
	}
	add_words(index, draft, file, text, kept);
	free(text);
	close(fd);
	return !got;
}

/* Indexes the files, and puts the result in the place of any earlier segment @number. */
void index_build_segment(const struct index *index, size_t number, char *const *paths, size_t count)
{
	shmgc_thread *t = enter(index);
	shmgc_handle draft = shmgc_hold(t, NULL);
	struct segment *segment;
	size_t unreadable = 0;
	struct table *table;

	shmgc_leave(t);
	if (!draft)
		die();
	add_words(index, draft, 0, "", 0);
	for (size_t file = 0; file < count; file++)
		unreadable += !add_file(index, draft, file, paths[file]);

	t = enter(index);
	table = shmgc_root_get(t, index->table);
	segment = shmgc_handle_get(t, draft);
	segment->unreadable = unreadable;
	if (table->segments[number])
		__atomic_fetch_add(&table->replacements, 1, __ATOMIC_RELAXED);
	shmgc_store(t, &table->segments[number], segment);
	shmgc_leave(t);
	shmgc_drop(index->heap, draft);
}

bool index_has_segment(const struct index *index, size_t number)
{
	shmgc_thread *t = enter(index);
	struct table *table = shmgc_root_get(t, index->table);
	bool found = shmgc_load(&table->segments[number]);

	shmgc_leave(t);
	return found;
}

size_t index_count_files(const struct index *index, const char *word)
{
	shmgc_thread *t = enter(index);
	struct table *table = shmgc_root_get(t, index->table);
	size_t files = 0;

	for (size_t i = 0; i < shmgc_length(table); i++) {
		struct segment *segment = shmgc_load(&table->segments[i]);
		struct term *term = segment ? find(segment, word, strlen(word)) : NULL;

		if (term)
			files += __builtin_popcountll(term->files);
	}
	__atomic_fetch_add(&table->queries, 1, __ATOMIC_RELAXED);
	shmgc_leave(t);
	return files;
}

struct index_summary index_summarize(const struct index *index)
{
	shmgc_thread *t = enter(index);
	struct table *table = shmgc_root_get(t, index->table);
	struct index_summary summary = {
		.replacements = __atomic_load_n(&table->replacements, __ATOMIC_RELAXED),
		.queries = __atomic_load_n(&table->queries, __ATOMIC_RELAXED),
	};

	for (size_t i = 0; i < shmgc_length(table); i++) {
		struct segment *segment = shmgc_load(&table->segments[i]);

		if (segment) {
			summary.segments++;
			summary.terms += segment->terms;
			summary.unreadable += segment->unreadable;
		}
	}
	shmgc_leave(t);
	return summary;
}
