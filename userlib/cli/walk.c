// SPDX-License-Identifier: MIT
/*
 * Each object is marked with the first holder that reaches it, and again as shared when a second
 * one does, so it is scanned at most twice.
 *
 * Asking the kernel about every reference would be slow, and in a flagged heap it cannot rule one
 * out. So a reference to the plausible header of a small object is believed, and a fault on the
 * way counts as a bad reference.
 */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "cli.h"
#include "walk.h"

#define OBJECT_SIZE_MIN (2 * SHMGC_HEADER_SIZE)
#define UNMARKED 0
#define SHARED UINT16_MAX

struct object {
	uint64_t address, length;
	shmgc_type type;
};

static shmgc_heap *heap;
static struct shmgc_heap_info info;
static uint64_t known_bad;
static struct walk results;
static uint16_t *marks; /* UNMARKED, SHARED or a holder + 1, for each place an object can be */
static uint16_t current_mark;
static struct object *pending;
static size_t pending_count, pending_capacity;
static sigjmp_buf recovery;
static volatile sig_atomic_t reading;

static void recover(int signal __attribute__((unused)))
{
	if (reading)
		siglongjmp(recovery, 1);
	/* The fault repeats when this returns. */
	die_on_heap_faults();
}

static bool read_word(uint64_t address, uint64_t *word)
{
	if (sigsetjmp(recovery, 0)) {
		reading = false;
		return false;
	}
	reading = true;
	*word = *(const volatile uint64_t *)address;
	reading = false;
	return true;
}

const struct walk *begin_walk(shmgc_heap *walked)
{
	const struct sigaction action = { .sa_handler = recover, .sa_flags = SA_NODEFER };
	struct shmgc_heap_stats stats;

	heap = walked;
	checked(shmgc_get_info(heap, &info));
	checked(shmgc_get_stats(heap, &stats));
	if (stats.damage.cause == SHMGC_DAMAGE_REFERENCE)
		known_bad = stats.damage.value;
	marks = mmap(NULL, info.span / OBJECT_SIZE_MIN * sizeof(*marks), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	allocated(marks == MAP_FAILED ? NULL : marks);
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGBUS, &action, NULL);
	return &results;
}

static uint64_t size_of(const struct object *object)
{
	uint64_t payload = object->type->size + object->length * object->type->element_size;

	return payload ? SHMGC_HEADER_SIZE + ((payload + 7) & ~7ULL) : OBJECT_SIZE_MIN;
}

static bool is_in_heap(uint64_t ref)
{
	return !(ref % 8) && ref > info.base && ref - info.base < info.span;
}

static bool may_be_object(uint64_t ref)
{
	void *object = shmgc_locate(heap, (void *)ref);

	return object ? object == (void *)ref : errno == EUCLEAN;
}

static bool identify(uint64_t ref, struct object *object)
{
	uint64_t header;

	if (!is_in_heap(ref) || ref == known_bad || !read_word(ref - SHMGC_HEADER_SIZE, &header))
		return false;
	object->address = ref;
	object->length = header >> SHMGC_LENGTH_SHIFT;
	object->type = shmgc_type_by_id(heap, header & SHMGC_TYPE_MASK);
	if (!object->type || header != SHMGC_HEADER(shmgc_type_id(object->type), object->length) ||
	    (object->length && !object->type->element_size) ||
	    size_of(object) - SHMGC_HEADER_SIZE > info.base + info.span - ref)
		return false;
	return size_of(object) <= info.region_size || may_be_object(ref);
}

shmgc_type walk_type_of(uint64_t ref)
{
	struct object object;

	return identify(ref, &object) ? object.type : NULL;
}

static void add(struct tally *tally, uint64_t bytes)
{
	tally->objects++;
	tally->bytes += bytes;
}

static void push(const struct object *object)
{
	if (pending_count == pending_capacity) {
		pending_capacity = 2 * pending_capacity + 1024;
		pending = allocated(reallocarray(pending, pending_capacity, sizeof(*pending)));
	}
	pending[pending_count++] = *object;
}

static void visit(uint64_t ref)
{
	struct object object;
	uint16_t *mark;

	if (!shmgc_is_object((void *)ref))
		return;
	if (!identify(ref, &object)) {
		results.bad_references++;
		return;
	}
	mark = &marks[(ref - info.base) / OBJECT_SIZE_MIN];
	if (*mark == current_mark || *mark == SHARED)
		return;
	if (*mark == UNMARKED) {
		add(&results.total, size_of(&object));
		add(&results.types[shmgc_type_id(object.type)], size_of(&object));
		add(&results.holdings[current_mark - 1].reached, size_of(&object));
		*mark = current_mark;
	} else {
		results.holdings[*mark - 1].shared_bytes += size_of(&object);
		*mark = SHARED;
	}
	push(&object);
}

/* Visits the references in @size bytes. Returns false if those are not mapped. */
static bool visit_words(uint64_t address, uint64_t size, bool guessing)
{
	for (uint64_t end = address + size, word; address < end; address += sizeof(word)) {
		if (!read_word(address, &word))
			return false;
		if (!guessing || (walk_type_of(word) && may_be_object(word)))
			visit(word);
	}
	return true;
}

static bool scan(const struct object *object)
{
	const struct shmgc_type_spec *spec = shmgc_type_describe(object->type);

	if (!strcmp(spec->name, SHMGC_WEAK_TYPE_NAME))
		return true;
	/* Without a description, any word that is an object's address may be a reference. */
	if (!spec->fields->name)
		return visit_words(object->address, size_of(object) - SHMGC_HEADER_SIZE, true);
	for (const struct shmgc_field *field = spec->fields; field->name; field++) {
		uint64_t repeats = field->offset < spec->size ? 1 : object->length;

		for (uint64_t i = 0; field->kind == SHMGC_KIND_REF && i < repeats; i++) {
			if (!visit_words(object->address + field->offset + i * spec->element_size,
					 field->size, false))
				return false;
		}
	}
	return true;
}

void walk_from(uint64_t ref, unsigned int holder)
{
	current_mark = holder + 1;
	visit(ref);
	while (pending_count) {
		struct object object = pending[--pending_count];

		if (!scan(&object))
			results.bad_references++;
	}
}
