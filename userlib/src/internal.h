/* SPDX-License-Identifier: MIT */
/*
 * What the library's files share. Names that start with shmgc__ are not exported.
 *
 * Lock order: the list of heaps, heap->lock, heap->handles.lock. All are held
 * across fork(). Nothing under them may be a cancellation point or open a section.
 *
 * The library's thread-local storage is static, and dlopen() has little of that
 * to give. Add to struct shmgc__thread instead of declaring a __thread variable.
 */
#ifndef SHMGC_SRC_INTERNAL_H
#define SHMGC_SRC_INTERNAL_H

#include <errno.h>
#include <pthread.h>

#include <shmgc.h>

#include "sys.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define SHMGC__PRINTF(string, first) __attribute__((__cold__, __format__(printf, string, first)))

/* The parts of the library that keep state of their own for each heap. */
enum shmgc__part_id {
	SHMGC__PART_VALUES,
	SHMGC__PART_PINS,
	SHMGC__PART_CHECK,
	SHMGC__PARTS
};

struct shmgc__part {
	enum shmgc__part_id id;
	size_t size;
	/* Optional. Runs at the last close, with the list of heaps locked and the heap mapped. */
	void (*close)(shmgc_heap *heap, void *state);
	/* Optional. Runs in the child of a fork, with heap->lock held. */
	void (*forked)(shmgc_heap *heap, void *state);
};

struct shmgc__handles {
	pthread_mutex_t lock;
	struct shmgc__handle_state *states; /* room for max_handles, so it never moves */
	uint32_t capacity; /* of the kernel's table */
	uint32_t used; /* indexes below this have been given out at some time */
	uint32_t free; /* index + 1 of the first free one */
};

#define SHMGC__TYPE_PAGE 256

struct shmgc_heap {
	uint64_t serial; /* of this attachment; never 0, never reused, and new after a fork */
	uint64_t id;
	int fd; /* the heap descriptor */
	int client_fd; /* -1 if not attached */
	int clone_fd; /* during a fork */
	int clone_error; /* why there is no clone_fd */
	int fork_error; /* why a child has no client */
	bool has_stand_in; /* private memory lies where its control mapping would */
	bool read_only;
	bool checking;
	uint64_t base, span;
	struct shmgc_client_layout layout;

	/* Guarded by the lock of the list of heaps. */
	struct shmgc_heap *next;
	unsigned long opens;

	/* Guards roots, changes to types and parts, and whatever a part needs whole in a fork. */
	pthread_mutex_t lock;
	struct shmgc_root *roots;
	struct shmgc__type **types[(SHMGC_TYPE_MASK + 1) / SHMGC__TYPE_PAGE];
	struct shmgc__type *newest_type;
	const struct shmgc__part *parts[SHMGC__PARTS];
	void *part_states[SHMGC__PARTS];

	struct shmgc__handles handles;
};

/* The words of a slot's user[]. All are 0 in the inert slot that a fork leaves. */
enum {
	SHMGC__USER_HEAP,
	SHMGC__USER_RESERVE_DEPTH,
	SHMGC__USER_RESERVE_USED,
	SHMGC__USER_HIDDEN_DEPTH, /* see check.c */
};

static inline shmgc_heap *shmgc__heap_of(const shmgc_thread *t)
{
	return (shmgc_heap *)t->user[SHMGC__USER_HEAP];
}

static inline uint32_t shmgc__depth(const shmgc_thread *t)
{
	return (t->state & SHMGC_DEPTH_MASK) - t->user[SHMGC__USER_HIDDEN_DEPTH];
}

/* What the library keeps for a thread, from its first section or error until it exits. */
struct shmgc__thread {
	struct shmgc__registration *registrations;
	unsigned int count;
	bool exiting;
	char message[1024];
};

/* thread.c */

/* The calling thread's record, or NULL if there is none and none is made. Keeps errno. */
struct shmgc__thread *shmgc__self(bool create);
/* The calling thread's slot, or NULL if it has none yet. */
shmgc_thread *shmgc__own_slot(const shmgc_heap *heap);

/* error.c. All that fail return -1, with errno and the message set. */

SHMGC__PRINTF(2, 3) int shmgc__fail(int error, const char *format, ...);
/*
 * Fails with errno, as left by an ioctl: "cannot <format>: <cause and remedy>".
 * @heap may be NULL.
 */
SHMGC__PRINTF(2, 3) int shmgc__fail_errno(shmgc_heap *heap, const char *format, ...);
/* The same for a call that allocates objects: every lasting lack of room becomes ENOMEM. */
int shmgc__fail_alloc(shmgc_heap *heap, uint64_t bytes);
int shmgc__fail_no_memory(void);
/* Copies a name for an ioctl, or fails. @what is "heap", "root" and so on. */
int shmgc__copy_name(char to[SHMGC_NAME_SIZE], const char *name, const char *what);

/* Replaces control characters: names come from other processes, and messages go to terminals. */
void shmgc__make_printable(char *text);
int shmgc__fail_null(const char *what);
/* For a NULL that a failed call gave: keeps its error, unless errno is 0. */
int shmgc__keep_failure(const char *what);
/* Fails unless @flags has only bits of @known. */
int shmgc__need_flags(unsigned int flags, unsigned int known);

/* descriptor.c */

/* An ioctl that is repeated after EINTR. Sets errno but no message. */
int shmgc__ioctl(int fd, unsigned long request, void *argument);
/* Closes a descriptor, if it is not negative, and keeps errno. */
void shmgc__close_fd(int fd);

/* device.c */

/* A new descriptor of the device, whose ABI version has been checked. */
int shmgc__open_device(void);

/* sized.c */

#define offsetofend(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))

/* Copies a struct to a caller that may know fewer or more of its fields. */
void shmgc__copy_out(void *to, size_t to_size, const void *from, size_t from_size);
/*
 * Copies a caller's struct, which starts with its size, or fails. It may be as old as version 1.0,
 * when it had @first_size bytes, and what it lacks is zeroed. If it is newer, the rest must be 0.
 */
int shmgc__copy_in(void *to, size_t size, size_t first_size, const void *from, const char *what);

/* client.c */

int shmgc__attach(shmgc_heap *heap);
void shmgc__detach(shmgc_heap *heap);
/* The steps of a fork for one heap, whose locks are held. */
void shmgc__client_prepare_fork(shmgc_heap *heap);
void shmgc__client_forked(shmgc_heap *heap);
/* Fails unless @heap is attached. */
int shmgc__need_client(shmgc_heap *heap);

/* options.c */

#define SHMGC__OPTION_RULES \
	"max_size must be at least 1 MiB and min_size, and mode and policy may have only known bits"

int shmgc__config_from(struct shmgc_config *config, const struct shmgc_options *options);

/* heap.c */

void shmgc__lock_heaps(void);
void shmgc__unlock_heaps(void);
shmgc_heap *shmgc__heaps_locked(void);
/* The heap with this serial number, or NULL if it has been closed. */
shmgc_heap *shmgc__heap_by_serial_locked(uint64_t serial);
/* For shmgc__adopt(): an attachment that exists will do, whatever its rights. */
#define SHMGC__ANY_RIGHTS (1U << 31)
/* As shmgc_open_fd(), but takes @fd over, on failure too. */
shmgc_heap *shmgc__adopt(int fd, unsigned int flags);
/* Opens the heap with this id once more if the process is attached to it. NULL sets no error. */
shmgc_heap *shmgc__find(uint64_t id);
/* Counts one more open, for shmgc_close() to undo. */
void shmgc__retain(shmgc_heap *heap);
void *shmgc__part_create(shmgc_heap *heap, const struct shmgc__part *part);

/* A part's state, zeroed at first use, or NULL with an error. Call it without heap->lock. */
static inline void *shmgc__part_state(shmgc_heap *heap, const struct shmgc__part *part)
{
	void *state = __atomic_load_n(&heap->part_states[part->id], __ATOMIC_ACQUIRE);

	return likely(state) ? state : shmgc__part_create(heap, part);
}

/* section.c */

/* Fails with EDEADLK inside a section. @what completes "cannot ... inside a section". */
int shmgc__need_no_section(shmgc_heap *heap, const char *what);
int shmgc__fail_status(shmgc_thread *t, const char *what);

/* Fails if @t is inert, or its status has a bit of @refused. @what completes "cannot ...". */
static inline int shmgc__need_status(shmgc_thread *t, uint32_t refused, const char *what)
{
	if (likely(shmgc__heap_of(t) && !(__atomic_load_n(&t->status, __ATOMIC_RELAXED) & refused)))
		return 0;
	return shmgc__fail_status(t, what);
}

#define shmgc__need_reader(t, what) shmgc__need_status(t, SHMGC_SLOT_EVICTED, what)
#define shmgc__need_writer(t, what) shmgc__need_status(t, ~0U, what)

/*
 * Runs @attempt in a section and returns its result. If that is negative with
 * EAGAIN and the section was the outermost, runs it again in a new one.
 */
int shmgc__retry(shmgc_heap *heap, int (*attempt)(shmgc_thread *t, void *context), void *context);

/* object.c */

/* Between these, inside one section, allocation may use the heap's last regions. */
void shmgc__reserve_begin(shmgc_thread *t);
void shmgc__reserve_end(shmgc_thread *t);

/* pin.c */

#define SHMGC__PINNED_TYPE "shmgc.pinned"

/* root.c */

void shmgc__roots_free(shmgc_heap *heap);

/* type.c */

void shmgc__types_free(shmgc_heap *heap);

/* handle.c */

int shmgc__handles_init(shmgc_heap *heap);
void shmgc__handles_free(shmgc_heap *heap);
/* A handle that holds NULL, for the kernel to fill. Needs no section. 0 on failure. */
shmgc_handle shmgc__handle_new(shmgc_heap *heap);
/* A live handle's index in the kernel's table, or -1 with ESTALE. Takes no lock. */
long shmgc__handle_index(shmgc_heap *heap, shmgc_handle handle);

#endif /* SHMGC_SRC_INTERNAL_H */
