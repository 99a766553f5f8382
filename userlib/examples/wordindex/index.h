/* SPDX-License-Identifier: MIT */
/*
 * An inverted index in a shared heap. It is made of segments, each a hash table
 * from words to the files, among up to 64, that contain them. A writer builds a
 * segment where nobody else can see it, and publishes it with one store. Nothing
 * is ever freed or locked, and a writer can die at any point.
 */
#ifndef INDEX_H
#define INDEX_H

#include <shmgc.h>

#define SEGMENT_FILES_MAX 64

struct term {
	struct term *next;
	uint64_t files; /* a bit for each file of the segment */
	char text[];
};

struct segment {
	uint64_t terms;
	uint64_t unreadable;
	struct term *buckets[]; /* a power of two of them */
};

struct table {
	uint64_t replacements;
	uint64_t queries;
	struct segment *segments[];
};

/* A process's way to the index. A child of fork() can go on using it. */
struct index {
	shmgc_heap *heap;
	shmgc_root *table;
	shmgc_type term_type;
	shmgc_type segment_type;
};

struct index_summary {
	uint64_t segments;
	uint64_t terms;
	uint64_t unreadable;
	uint64_t replacements;
	uint64_t queries;
};

/* These all end the process with a message if the heap fails them. */
void index_create(struct index *index, size_t segments);
void index_build_segment(const struct index *index, size_t number, char *const *paths,
			 size_t count);
bool index_has_segment(const struct index *index, size_t number);
size_t index_count_files(const struct index *index, const char *word);
struct index_summary index_summarize(const struct index *index);

static inline bool is_word_byte(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
	       c == '_';
}

#endif /* INDEX_H */
