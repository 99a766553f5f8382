/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The kernel ABI of shmgc, installed as <linux/shmgc.h>.
 *
 * There are three kinds of descriptor. The device opens heaps. A heap
 * descriptor carries access rights and can be passed on. A client descriptor
 * is one address space's attachment to a heap.
 *
 * Every ioctl takes a struct that may grow at its end; zero in a new field
 * keeps the old behaviour. Unknown flags and non-zero reserved fields are
 * EINVAL, and unknown non-zero bytes at the end are E2BIG. A struct that has
 * results is written back on failure too. An ioctl that makes a descriptor
 * returns it, close-on-exec. Names are NUL-terminated. Deadlines are absolute
 * CLOCK_MONOTONIC nanoseconds. 32-bit callers get EOPNOTSUPP.
 *
 * Errors that mean the same everywhere:
 *
 *   EROFS     the descriptor or the client is read-only
 *   EPERM     only the heap's owner may do this
 *   ENOTCONN  the client was evicted, has ended, or is another process's
 *   EUCLEAN   the heap is damaged
 *   EAGAIN    a cycle has to run first: leave the section and try again
 *   ENOSPC    live data fills the heap, or a table is at its limit
 *   EBUSY     a thread that stays in its section holds up collection
 *   EDQUOT    the user's quota is used up
 *   ENOMEM    the system or the cgroup has no memory left
 */
#ifndef _UAPI_LINUX_SHMGC_H
#define _UAPI_LINUX_SHMGC_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define SHMGC_DEVICE "/dev/shmgc"
#define SHMGC_ABI_VERSION 1
#define SHMGC_NAME_SIZE 256
#define SHMGC_FOREVER (~0ULL)

/*
 * Objects
 *
 * An object is an 8-byte header and then its payload: the type's size, plus
 * the length times the type's element size, rounded up to a multiple of 8 and
 * to at least 8. Bits 0-15 of the header are the type, which is never 0, bits
 * 16-23 are spare and written as 0, and bits 24-63 are the length.
 *
 * A reference is 0, the address of a payload, or any value with bit 0 set.
 */
#define SHMGC_HEADER_SIZE 8
#define SHMGC_TYPE_MASK 0xffffULL
#define SHMGC_LENGTH_SHIFT 24
#define SHMGC_LENGTH_MAX ((1ULL << 40) - 1)
#define SHMGC_HEADER(type, length) ((__u64)(type) | (__u64)(length) << SHMGC_LENGTH_SHIFT)

/*
 * Sections and the barrier
 *
 *   enter  nested: state += 1
 *          outermost: exchange state with the next sequence number at depth 1,
 *          then load poll, both sequentially consistent. On SHMGC_POLL_SYNC,
 *          store depth 0, call SHMGC_IOC_SYNC and start again.
 *   leave  store-release state - 1. If that was the outermost and poll has
 *          SHMGC_POLL_SYNC, call SHMGC_IOC_SYNC with SHMGC_SYNC_NOWAIT.
 *   new    if the object fits between cur and end, store its header at cur in
 *          one store and then advance cur; otherwise SHMGC_IOC_ALLOC.
 *   store  set the byte at cards + (address >> SHMGC_CARD_SHIFT) and the byte
 *          at summary + (address >> SHMGC_GROUP_SHIFT) to 1, and only then
 *          store-release the reference.
 *
 * The collector stores poll, has a full barrier and loads state, so either it
 * sees the section or the thread sees the poll. It clears poll by a release.
 */
#define SHMGC_CARD_SHIFT 9
#define SHMGC_GROUP_SHIFT 16
#define SHMGC_DEPTH_MASK 0xffffffULL /* of state; the rest is the sequence number */

#define SHMGC_POLL_SYNC (1U << 0)
#define SHMGC_POLL_CHECK (1U << 1) /* always set with SHMGC_ATTACH_CHECK or SHMGC_ATTACH_POLL */

#define SHMGC_SLOT_READ_ONLY (1U << 0)
#define SHMGC_SLOT_DAMAGED (1U << 1)
#define SHMGC_SLOT_EVICTED (1U << 2)

/**
 * struct shmgc_slot - what one thread shares with the kernel
 * @state: sequence number and depth of the section; written by the thread
 * @poll: SHMGC_POLL_*; written by the kernel
 * @hook: non-zero sends every reference store through a slow path
 * @cur: next free byte of the allocation buffer
 * @end: end of the allocation buffer
 * @cards: biased address of the card table
 * @summary: biased address of the summary table
 * @status: SHMGC_SLOT_*; written by the kernel
 * @publishing: index + 1 of the root being changed, from before the store until
 *	after the wake-up. If the client ends meanwhile, the kernel finishes the job.
 * @index: this slot's number
 * @spare_size: bytes in each spare buffer; written by the kernel
 * @spare: a further buffer, or 0. Its first word is zero and its second is the next
 *	spare. A thread may clear the rest, inside a section, and after a release fence make it
 *	its buffer. Only shmgcd lends spares, and takes them back whenever it takes the buffer.
 * @weak_is_stale: see SHMGC_WEAK_TYPE_NAME; written by the kernel
 * @cycles: how many there had been when @poll was last written; written by the kernel
 * @reserved: for the kernel
 * @user: for the library; zero in a new slot
 */
struct shmgc_slot {
	__u64 state;
	__u32 poll;
	__u32 hook;
	__u64 cur;
	__u64 end;
	__u64 cards;
	__u64 summary;
	__u32 status;
	__u32 publishing;
	__u32 index;
	__u32 spare_size;
	__u64 spare;
	__u64 weak_is_stale;
	__u64 cycles;
	__u64 reserved[1];
	__u64 user[4];
};

/**
 * struct shmgc_root_entry - one root in the shared table
 * @ref: the reference; changed inside a section, with no barrier
 * @version: incremented after each change, sequentially consistent
 * @watchers: if non-zero when read after that, call SHMGC_IOC_ROOT_WAKE
 * @reserved: for the kernel
 */
struct shmgc_root_entry {
	__u64 ref;
	__u64 version;
	__u32 watchers;
	__u32 reserved[3];
};

/*
 * A client's handles are an array of references. To fill one, inside a section,
 * set byte (index >> SHMGC_HANDLE_SHIFT) of the client's dirty table to 1 and
 * then store the reference. To drop one, anywhere, store 0.
 */
#define SHMGC_HANDLE_SHIFT 6

/* The device */

#define SHMGC_FEATURE_YOUNG_CYCLES (1ULL << 0)
#define SHMGC_FEATURE_WEAK (1ULL << 1)
#define SHMGC_FEATURE_TOOLS (1ULL << 2) /* SHMGC_ATTACH_POLL, a slot's cycles, SHMGC_CHECK_HEADER */
#define SHMGC_FEATURE_PINS (1ULL << 8)
#define SHMGC_FEATURE_TICKETS (1ULL << 9)
#define SHMGC_FEATURE_CHANNELS (1ULL << 10)
#define SHMGC_FEATURE_TICKET_GROUPS (1ULL << 11) /* families and carriers */
#define SHMGC_FEATURE_JOBS (1ULL << 16)
#define SHMGC_FEATURE_LOCKS (1ULL << 17)
#define SHMGC_FEATURE_IMAGES (1ULL << 24) /* captures, late names, ceilings, restored messages */

struct shmgc_ioc_version {
	__u32 abi; /* out: SHMGC_ABI_VERSION */
	__u32 reserved;
	__u64 features; /* out: SHMGC_FEATURE_* */
	__u64 arena_base; /* out */
	__u64 arena_size; /* out */
};

#define SHMGC_POLICY_EVICT (1U << 0) /* evict a client that holds up a full heap */
#define SHMGC_POLICY_NO_YOUNG (1U << 1) /* make every cycle a full one */

/**
 * struct shmgc_config - a heap's settings; at creation 0 selects the default
 * @max_size: limit on committed bytes, 1 MiB or more (1 GiB)
 * @min_size: bytes that stay committed (none)
 * @stall_size: the most that each stopped section adds to @max_size (@max_size)
 * @pause_goal_us: what young pauses should stay under (2000)
 * @patience_ms: how long a running section may hold up a full heap (2000)
 * @policy: SHMGC_POLICY_*
 * @mode: read and write permission bits, as for a file (0600)
 * @uid: the owner; 0 at creation, which selects the creator
 * @gid: the group; likewise
 *
 * Its size is fixed. A new setting goes at the end of the structs that hold this one.
 */
struct shmgc_config {
	__u64 max_size;
	__u64 min_size;
	__u64 stall_size;
	__u32 pause_goal_us;
	__u32 patience_ms;
	__u32 policy;
	__u32 mode;
	__u32 uid;
	__u32 gid;
};

#define SHMGC_OPEN_CREATE (1U << 0)
#define SHMGC_OPEN_EXCLUSIVE (1U << 1)
#define SHMGC_OPEN_READ_ONLY (1U << 2)
/* With _CREATE and _EXCLUSIVE: the name leads to the heap only after SHMGC_IOC_LINK. */
#define SHMGC_OPEN_UNLINKED (1U << 3)

#define SHMGC_CEILING_FACTOR_MAX 1024

/*
 * Opens by @id if that is set, else by @name. Creating with neither makes an
 * unnamed heap. EADDRNOTAVAIL means that the arena has no room for the slice.
 * A new heap's max_size can later be raised to @size_ceiling, if that is above the
 * default. It may be up to SHMGC_CEILING_FACTOR_MAX times max_size.
 */
struct shmgc_ioc_open {
	__u32 flags;
	__u32 reserved;
	__u64 id;
	char name[SHMGC_NAME_SIZE];
	struct shmgc_config config;
	__u64 size_ceiling;
};

/* Removes a name, given by @id if that is set. */
struct shmgc_ioc_unlink {
	__u64 id;
	char name[SHMGC_NAME_SIZE];
};

/* Every namespace's heaps, and unnamed ones. Needs CAP_SYS_ADMIN on the host. */
#define SHMGC_LIST_ALL (1U << 0)

#define SHMGC_HEAP_WRITABLE (1U << 0) /* this descriptor is; never set by a listing */
#define SHMGC_HEAP_LINKED (1U << 1) /* the name still leads to this heap */
#define SHMGC_HEAP_FOREIGN (1U << 2) /* named in another IPC namespace */

/*
 * Describes a heap. SHMGC_IOC_HEAP_NEXT takes @id and @flags (SHMGC_LIST_*) and
 * gives the heap with the next higher id, or ENOENT. Set @flags again before each call.
 */
struct shmgc_heap_info {
	__u64 id;
	__u32 flags; /* out: SHMGC_HEAP_* */
	__u32 region_size;
	__u64 base; /* objects lie in [base, base + span) */
	__u64 span;
	__u64 size_ceiling; /* the most that max_size can be raised to */
	__u64 committed_bytes;
	char name[SHMGC_NAME_SIZE];
	struct shmgc_config config;
};

/* A heap descriptor */

#define SHMGC_SET_MAX_SIZE (1U << 0)
#define SHMGC_SET_MIN_SIZE (1U << 1)
#define SHMGC_SET_STALL_SIZE (1U << 2)
#define SHMGC_SET_PAUSE_GOAL (1U << 3)
#define SHMGC_SET_PATIENCE (1U << 4)
#define SHMGC_SET_POLICY (1U << 5)
#define SHMGC_SET_MODE (1U << 6)
#define SHMGC_SET_UID (1U << 7)
#define SHMGC_SET_GID (1U << 8)
#define SHMGC_SET_NO_SHRINK (1U << 16) /* a max_size below the present one changes nothing */

/* ERANGE: max_size would be above size_ceiling or below what is in use. */
struct shmgc_ioc_set {
	__u32 mask; /* SHMGC_SET_*: the fields to take, literally */
	__u32 reserved;
	struct shmgc_config config;
};

struct shmgc_ioc_flags {
	__u32 flags;
	__u32 reserved;
};

#define SHMGC_DAMAGE_REFERENCE 1 /* @value, at @address, is not an object */
#define SHMGC_DAMAGE_HEADER 2 /* @value, at @address, is not a possible header */
#define SHMGC_DAMAGE_OVERLAP 3 /* the object at @address overlaps another */
#define SHMGC_DAMAGE_CARD 4 /* @value was stored at @address without the barrier */
#define SHMGC_DAMAGE_INTERNAL 5 /* the collector's tables disagree at @address */

struct shmgc_damage {
	__u32 cause; /* SHMGC_DAMAGE_*, or 0 for a sound heap */
	__u32 reserved;
	__u64 address; /* 0 if the place is a root or a handle, or is not known */
	__u64 value;
};

/* Process and thread ids are in the caller's PID namespace, or 0. */
struct shmgc_straggler {
	__u64 client; /* 0 if there is none */
	__u64 age_ns; /* since a cycle first waited for this section */
	__s32 pid;
	__s32 tid;
	char comm[16];
};

#define SHMGC_HOST_MODULE 0
#define SHMGC_HOST_DAEMON 1 /* shmgcd, whose guarantees are weaker */

struct shmgc_heap_stats {
	__u64 max_size;
	__u64 limit_bytes; /* max_size and what stopped sections retain */
	__u64 committed_bytes;
	__u64 used_bytes; /* regions with objects or buffers, less unused pages at their ends */
	__u64 live_bytes; /* at the last full cycle or trace, and what has survived since */
	__u64 frozen_bytes; /* regions that the last cycle left to stragglers */
	__u64 metadata_bytes;
	__u64 nursery_bytes;
	__u64 allocated_bytes; /* this and the rest of the group only ever rise */
	__u64 reclaimed_bytes;
	__u64 moved_bytes;
	__u64 cycles;
	__u64 young_cycles;
	__u64 full_cycles;
	__u64 moving_cycles;
	__u64 frozen_cycles;
	__u64 abandoned_stops;
	__u64 evictions;
	__u64 deaths_in_section; /* clients that ended with a section open */
	__u64 deaths_in_pause; /* clients that ended while the heap was stopped */
	__u64 pause_total_ns; /* pauses include the wait for threads */
	__u64 pause_max_ns;
	__u64 pause_last_ns;
	__u64 clients;
	__u64 threads;
	__u64 roots;
	__u64 types;
	__u64 pins;
	__u64 tickets;
	__u64 messages; /* queued in channels */
	struct shmgc_straggler straggler; /* the oldest */
	struct shmgc_damage damage;
	__u64 reserved_bytes; /* set aside for threads */
	/* The next four are as of the last cycle that ran because the heap was full. */
	__u64 pin_bytes; /* of live_bytes, what only pins keep */
	__u64 ticket_bytes; /* what only tickets keep */
	__u64 message_bytes; /* what only queued messages keep */
	__u64 pin_gap_bytes; /* room between objects that pins keep from being compacted */
	__u64 host; /* SHMGC_HOST_* */
	/* A trace collects old objects while the threads run. */
	__u64 traces; /* how many have been completed */
	__u64 tracing; /* 1 while one is under way */
	__u64 tracing_cycles; /* young cycles that ran during one */
	__u64 delayed_ns; /* time for which writers were held back, to let collection keep up */
	__u64 evacuated_bytes; /* old objects moved out of sparse regions */
	__u64 hole_bytes; /* of used_bytes, the room between old objects that survivors can fill */
	__u64 tenuring_cycles; /* young cycles that kept every object, for want of time */
	__u64 resets; /* how often the heap has been emptied */
	__u64 last_resorts; /* full cycles that nobody asked for, in a heap too large for them */
};

#define SHMGC_PAUSE_YOUNG 0
#define SHMGC_PAUSE_FULL 1
#define SHMGC_PAUSE_ABANDONED 2
#define SHMGC_PAUSE_KINDS 3

/* Bucket i counts pauses from SHMGC_PAUSE_FLOOR_US(i) up to the next floor. */
#define SHMGC_PAUSE_BUCKETS 112
#define SHMGC_PAUSE_FLOOR_US(i) ((i) < 4 ? (__u64)(i) : (4ULL + (i) % 4) << ((i) / 4 - 1))

struct shmgc_ioc_pauses {
	__u32 kind;
	__u32 reserved;
	__u64 counts; /* address of __u64[SHMGC_PAUSE_BUCKETS] */
};

#define SHMGC_COLLECT_YOUNG (1U << 0) /* a young cycle will do */
#define SHMGC_COLLECT_VERIFY (1U << 1) /* verify the heap before and after */
#define SHMGC_COLLECT_SHUFFLE (1U << 2) /* move all that can be moved */
#define SHMGC_COLLECT_COMPACT (1U << 3) /* a full cycle, however long its pause */

/*
 * Without flags, waits until all that is garbage at the call has been reclaimed. With any, waits
 * for a cycle that starts after the call. After EINTR, pass the same struct again.
 */
struct shmgc_ioc_collect {
	__u32 flags;
	__u32 reserved;
	__u64 cookie; /* 0 at first */
};

#define SHMGC_TYPE_SIZE_MAX (1U << 20) /* of the fixed part, and of an element */
#define SHMGC_TYPE_DESCRIPTION_MAX (1U << 16)

/*
 * A type. @refs is the address of a bitmap of __u64 words, with a bit for each
 * 8 bytes of the fixed part, set where a reference lies; @element_refs is the
 * same for one element of the trailing array. 0 means no references. Elements
 * with references need both sizes to be multiples of 8.
 *
 * SHMGC_IOC_TYPE_DEFINE sets @id. If the name and version exist with another
 * layout or description, it sets that type's @id and fails with EEXIST. A
 * read-only descriptor can repeat a definition but not make one.
 *
 * SHMGC_IOC_TYPE_GET finds a type by @id or, if that is 0, by name and version.
 * It fills in the rest, copies up to @description_size bytes to @description,
 * and writes the bitmaps whose addresses are not 0. For those, @size and
 * @element_size must already be right, from an earlier call.
 */
struct shmgc_ioc_type {
	__u32 id;
	__u32 version;
	__u32 size;
	__u32 element_size;
	__u64 refs;
	__u64 element_refs;
	__u64 description;
	__u32 description_size;
	__u32 reserved;
	char name[SHMGC_NAME_SIZE];
};

/*
 * The type of this name is that of weak references. It has one word, a reference that is stored
 * once, in the section that makes the object. That does not keep its target alive, and becomes
 * 0 before the target is freed. To read it, first load the slot's @weak_is_stale with acquire
 * order. If that is set, the target may be dead already: it can be used only if
 * SHMGC_IOC_LOCATE finds it, and the word is still the same afterwards.
 */
#define SHMGC_WEAK_TYPE_NAME "shmgc.weak"

#define SHMGC_ROOTS_MAX 4096

/*
 * SHMGC_IOC_ROOT_OPEN takes @name and SHMGC_OPEN_CREATE or _EXCLUSIVE, and sets
 * @index, which is good until the client closes it, however often it was
 * opened. SHMGC_IOC_ROOT_UNLINK takes @name; the entry is cleared when nobody
 * has it open. SHMGC_IOC_ROOT_NEXT gives the first named root from @index on.
 */
struct shmgc_ioc_root {
	__u32 flags;
	__u32 index;
	char name[SHMGC_NAME_SIZE];
};

struct shmgc_ioc_index {
	__u32 index;
	__u32 reserved;
};

struct shmgc_ioc_id {
	__u64 id;
};

#define SHMGC_CLIENT_READ_ONLY (1U << 0)
#define SHMGC_CLIENT_UNBOUND (1U << 1) /* not mapped yet, as during a fork */
#define SHMGC_CLIENT_STOPPED (1U << 2) /* cycles run around one of its sections */

/* SHMGC_IOC_CLIENT_NEXT takes @id and gives the client with the next higher one. */
struct shmgc_client_info {
	__u64 id;
	__u32 flags; /* SHMGC_CLIENT_* */
	__s32 pid;
	__u32 uid;
	__u32 threads;
	__u32 sections; /* open now */
	__s32 oldest_tid;
	__u64 oldest_ns; /* since the kernel first saw the oldest open section */
	__u64 handles;
	__u64 pins;
	char comm[16];
	__u64 jobs; /* messages that it has taken and not settled */
};

#define SHMGC_HELD_HANDLE 1
#define SHMGC_HELD_PIN 2
#define SHMGC_HELD_TICKET 3
#define SHMGC_HELD_MESSAGE 4

struct shmgc_held {
	__u64 ref;
	__u64 client; /* 0 if no client owns it */
	__u32 kind; /* SHMGC_HELD_* */
	__u32 reserved;
};

/*
 * Lists the references that are held outside the heap and its roots. They are
 * addresses, so they are good only within the caller's section. One that is sent,
 * received or redeemed during the call may be listed twice or not at all.
 */
struct shmgc_ioc_held {
	__u64 entries; /* address of struct shmgc_held[capacity] */
	__u32 capacity;
	__u32 count; /* out: how many there are, which may be more */
};

/* Finds the object that contains @address, header included, or fails with ENOENT. */
struct shmgc_ioc_locate {
	__u64 address;
	__u64 object; /* out: its payload */
	__u64 header; /* out */
};

#define SHMGC_CAPTURE_BLOCKS 512 /* of 512 bytes, in the largest region */

/**
 * struct shmgc_captured_region - describes the copy of one region
 * @address: where clients see the region
 * @size: how many of its bytes have been copied
 * @young: objects from this offset on have been made since the last cycle
 * @dirty: a bit for each block whose card is dirty, or that may have such objects before @young
 * @starts: a bit for each word that is an object's header. In a damaged heap some are missing.
 */
struct shmgc_captured_region {
	__u64 address;
	__u32 size;
	__u32 young;
	__u64 dirty[SHMGC_CAPTURE_BLOCKS / 64];
	__u64 starts[SHMGC_CAPTURE_BLOCKS];
};

#define SHMGC_ENTRY_ROOT 16 /* @ref, a name, and the version in @number */
#define SHMGC_ENTRY_CHANNEL 17 /* a name, and the capacity in @number */
#define SHMGC_ENTRY_MESSAGE 18 /* of the last channel, oldest first: @ref, @tag, @deliveries */

/*
 * @kind is SHMGC_ENTRY_*, or SHMGC_HELD_* with @ref and the client in @number. @name_size bytes
 * follow: none, or a name with NULs up to a multiple of 8. Jobs are listed as messages.
 */
struct shmgc_capture_entry {
	__u32 kind;
	__u32 name_size;
	__u64 ref;
	__u64 number;
	__s32 tag;
	__u32 deliveries;
};

#define SHMGC_CAPTURE_ENTRIES_MAX (1U << 30) /* bytes */

#define SHMGC_CAPTURE_HELD (1U << 0) /* also list what SHMGC_IOC_HELD does */
#define SHMGC_CAPTURE_ANY_MOMENT (1U << 1) /* copy even though a writer stays in its section */

/**
 * struct shmgc_ioc_capture - copies a heap as it is at one moment between the writers' sections
 * @flags: SHMGC_CAPTURE_*
 * @reserved: 0
 * @memory: address of @region_count times the heap's region_size bytes
 * @regions: address of struct shmgc_captured_region[@region_count], filled in order of address
 * @region_count: in and out
 * @entries: address of @entries_size bytes, for a series of struct shmgc_capture_entry
 * @entries_size: in and out
 * @standstill_ns: out: how long the writers were kept out of their sections
 * @straggler: out: the client, command and age of a writer's section that stayed open, or zeroes
 *
 * Readers go on, and nobody ever waits for the caller. A section whose thread has not run for half
 * of the heap's patience is copied as far as it has come. All of @memory and @regions is pinned
 * during the call.
 *
 * ENOBUFS: one of the two sizes is too small, and has been set to what was needed. EBUSY:
 * @straggler has kept running for the heap's patience. ESTALE: the heap was reset meanwhile.
 */
struct shmgc_ioc_capture {
	__u32 flags;
	__u32 reserved;
	__u64 memory;
	__u64 regions;
	__u64 region_count;
	__u64 entries;
	__u64 entries_size;
	__u64 standstill_ns;
	struct shmgc_straggler straggler;
};

/* A client descriptor */

#define SHMGC_ATTACH_READ_ONLY (1U << 0)
#define SHMGC_ATTACH_CHECK (1U << 1)
#define SHMGC_ATTACH_POLL (1U << 2) /* only sets SHMGC_POLL_CHECK, for tools that follow sections */

/*
 * Where a client's two mappings go. Each is MAP_SHARED, whole, at the address
 * given here, with that address less @data as its file offset. Neither is
 * inherited by fork, and neither can be split or moved.
 *
 * The control mapping comes first. It binds the client to the address space,
 * and unmapping it ends the client. A data mapping that is made without
 * PROT_WRITE can never gain it.
 *
 * After mlockall(MCL_FUTURE), mmap() refuses a size above RLIMIT_MEMLOCK. So
 * either mapping can also start as a placeholder: one page, at any address,
 * with the mapping's offset and protection. That gives access to nothing until
 * one mremap() with MREMAP_FIXED takes it to the mapping's address and size.
 */
struct shmgc_client_layout {
	__u64 id;
	__u64 data; /* objects, cards, summary and roots */
	__u64 data_size;
	__u64 control; /* slots, dirty table and handles */
	__u64 control_size;
	__u64 roots; /* struct shmgc_root_entry[SHMGC_ROOTS_MAX] */
	__u64 slots; /* struct shmgc_slot[max_slots] */
	__u64 dirty;
	__u64 handles;
	__u32 max_slots;
	__u32 max_handles;
};

/* May use the heap's last regions. The buffer is small; drop it afterwards. */
#define SHMGC_ALLOC_RESERVE (1U << 0)

/*
 * Makes one zeroed object, inside a section. The slot may get a new buffer on
 * the way. After EAGAIN, the slot's next SHMGC_IOC_SYNC waits for a cycle.
 * EFBIG: the object is larger than the heap.
 */
struct shmgc_ioc_alloc {
	__u32 slot;
	__u32 flags;
	__u64 header;
	__u64 object; /* out: the payload */
};

#define SHMGC_SYNC_NOWAIT (1U << 0) /* EAGAIN instead of waiting */

/* Tells the kernel that the slot is outside sections, and waits until it may enter one. */
struct shmgc_ioc_sync {
	__u32 slot;
	__u32 flags;
};

/*
 * Outside a section: sets @bytes aside for the slot's next section that needs
 * a buffer, collecting first if need be. 0 gives them back.
 */
struct shmgc_ioc_reserve {
	__u32 slot;
	__u32 reserved;
	__u64 bytes;
};

/* Grows the handle table to at least @count entries, and sets @count to its size. */
struct shmgc_ioc_handles {
	__u32 count;
	__u32 reserved;
};

#define SHMGC_CHECK_ALONE (1U << 0) /* no other writer can have had the page open */
#define SHMGC_CHECK_HEADER (1U << 1) /* the words were objects' headers, and may be 0 now */

/* Bit i of @words is set if the word at @address + 8 * i has changed, and not to 0. */
struct shmgc_check_entry {
	__u64 address;
	__u64 words;
	__u32 flags; /* SHMGC_CHECK_* */
	__u32 reserved;
};

/*
 * With SHMGC_ATTACH_CHECK, a fault on an object from outside a section is a
 * SIGSEGV unless the client has it pinned, and pages are copied at their first
 * fault, up to a limit. This unmaps the objects, and lists up to @count cards
 * that differ from their copies and cannot be another client's proper stores.
 * For a card in which a header has changed, it lists only the headers.
 * Copies are dropped as they are compared. Call it until @count comes back 0.
 */
struct shmgc_ioc_check {
	__u64 entries; /* address of struct shmgc_check_entry[count] */
	__u32 count; /* in and out */
	__u32 reserved;
};

/*
 * Pins, tickets and channels
 *
 * References go in and come out through the client's handles, given by index.
 * None of these calls needs a section. EFAULT also means that a handle does not
 * hold a reference, or for a pin an object.
 */

#define SHMGC_PINS_MAX (1U << 20) /* for each client */

/*
 * SHMGC_IOC_PIN fixes the address of the object in @handle, and sets @id,
 * @object and @header.
 *
 * SHMGC_IOC_PIN_SHARE pins the object of pin @id once more, and sets @id to the
 * new pin and @key to a number that lasts as long. Clones do not get that pin.
 * @offset and @length go with the key, and mean nothing to the kernel.
 *
 * SHMGC_IOC_PIN_KEY pins the object of any client's @key, or fails with ENOENT.
 * It sets all the rest but @handle.
 */
struct shmgc_ioc_pin {
	__u32 id;
	__u32 handle;
	__u64 key;
	__u64 object;
	__u64 header;
	__u64 offset;
	__u64 length;
};

#define SHMGC_TICKETS_MAX (1U << 20) /* outstanding, for each client */

struct shmgc_ticket {
	__u64 heap; /* its id */
	__u8 secret[16];
};

#define SHMGC_TICKET_READ_ONLY (1U << 0)
/* With these, the linger time starts when no client is left, or none of the issuer's family. */
#define SHMGC_TICKET_KEPT_BY_ALL (1U << 1)
#define SHMGC_TICKET_KEPT_BY_FAMILY (1U << 2)

/*
 * SHMGC_IOC_TICKET_ISSUE takes @flags, @handle and @linger_ms, and sets @ticket.
 * The others take @ticket, and fail with ESTALE unless it is outstanding.
 *
 * SHMGC_IOC_TICKET_OPEN takes @flags too, and returns a heap descriptor. It
 * replaces @ticket by one that cannot open the heap again, and that expires after
 * a minute, or sooner if the old one was lingering and had less time left.
 *
 * SHMGC_IOC_TICKET_REDEEM fills @handle and ends the ticket.
 * SHMGC_IOC_TICKET_REVOKE only ends it.
 */
struct shmgc_ioc_ticket {
	struct shmgc_ticket ticket;
	__u32 flags;
	__u32 handle;
	__u32 linger_ms; /* how long the ticket outlasts its issuer */
	__u32 reserved;
};

/*
 * Families and carriers are numbers that clients agree on. 0 is none.
 *
 * SHMGC_IOC_TICKET_JOIN makes the client, and its later clones, members of family @id.
 * SHMGC_IOC_TICKET_BIND says that @ticket travels by carrier @id, such as a pipe.
 * SHMGC_IOC_TICKET_END_CARRIER revokes the tickets of carrier @id that no client has begun to
 * redeem. A read-only client revokes only the read-only tickets of its own user.
 */
struct shmgc_ioc_ticket_group {
	struct shmgc_ticket ticket; /* only for SHMGC_IOC_TICKET_BIND */
	__u64 id;
};

#define SHMGC_CHANNELS_MAX 4096
#define SHMGC_CHANNEL_CAPACITY_DEFAULT 64
#define SHMGC_CHANNEL_CAPACITY_MAX (1U << 16)
#define SHMGC_ANY_TAG (-1)

/*
 * SHMGC_IOC_CHANNEL_OPEN takes @name, @capacity and SHMGC_OPEN_CREATE or
 * _EXCLUSIVE. It returns an endpoint: a descriptor that can be polled, and that
 * any client of the heap can send and receive through.
 *
 * SHMGC_IOC_CHANNEL_UNLINK takes @name. SHMGC_IOC_CHANNEL_NEXT describes the
 * first named channel from @index on, or fails with ENOENT.
 */
struct shmgc_channel_info {
	__u32 flags;
	__u32 index;
	__u32 capacity;
	__u32 messages; /* out */
	char name[SHMGC_NAME_SIZE];
};

#define SHMGC_ENDPOINT_CANCEL 1 /* waiting and later calls fail with ECANCELED */
#define SHMGC_ENDPOINT_RESUME 2 /* later calls work again */
#define SHMGC_ENDPOINT_POLL_TAG 3 /* only messages with @tag make it readable */
#define SHMGC_ENDPOINT_COPY 4 /* returns a new endpoint with the same channel and tag */

/* EBADF: @endpoint is not one of this heap's. */
struct shmgc_ioc_endpoint {
	__s32 endpoint;
	__u32 action; /* SHMGC_ENDPOINT_* */
	__s32 tag;
	__u32 reserved;
};

/**
 * struct shmgc_status - the outcome of a receive; its size is fixed
 * @source: the sender's id as a client
 * @bytes: the object's size, without header or padding; 0 for any other reference
 * @tag: the message's tag, or SHMGC_ANY_TAG if there is no message
 * @error: 0, or the errno value that the receive failed with
 * @cancelled: 1 if that is ECANCELED
 * @deliveries: how often the message has been delivered, this time included
 */
struct shmgc_status {
	__u64 source;
	__u64 bytes;
	__s32 tag;
	__s32 error;
	__u32 cancelled;
	__u32 deliveries;
};

/*
 * Sends the reference in @handle, or receives one into it. Tags are not negative,
 * but a receive can ask for SHMGC_ANY_TAG. ETIMEDOUT: the deadline passed. A call
 * that fails has moved no message, unless this struct could not be written.
 *
 * SHMGC_IOC_TAKE is a receive that makes the message a job of the client's. The channel keeps a
 * job, outside its capacity, until it is settled. If the client ends or is evicted first, the
 * message returns to its place in the queue. Clones get no jobs. ENOSPC: the channel has
 * SHMGC_JOBS_MAX of them.
 *
 * SHMGC_IOC_UNRECEIVE undoes a SHMGC_IOC_RECEIVE. It sends @handle with @tag to the place that
 * @sequence names, even if the channel is full or the endpoint is cancelled. @status gives the
 * count of deliveries and the source, but a read-only client becomes the source itself. ENOSPC: the
 * messages and jobs are SHMGC_JOBS_MAX above the capacity.
 */
struct shmgc_ioc_message {
	__s32 endpoint;
	__u32 handle;
	__s32 tag;
	__u32 reserved;
	__u64 deadline;
	struct shmgc_status status; /* out, from a receive */
	__u64 receipt; /* out, from SHMGC_IOC_TAKE; otherwise 0 */
	__u64 sequence; /* out, from a receive: the message's place in the order of sending */
};

#define SHMGC_JOBS_MAX (1U << 16) /* for each channel */

#define SHMGC_SETTLE_ACKNOWLEDGE 1 /* the message ends */
#define SHMGC_SETTLE_GIVE_UP 2 /* it returns to its place, even in a full channel */
#define SHMGC_SETTLE_UNDO 3 /* the same, and this delivery is not counted */

/* Works on a cancelled endpoint too. ESTALE: the client has no such job in this channel. */
struct shmgc_ioc_settle {
	__s32 endpoint;
	__u32 action; /* SHMGC_SETTLE_* */
	__u64 receipt;
};

struct shmgc_ioc_length {
	__s32 endpoint;
	__u32 messages; /* out: in the queue */
	__u32 jobs; /* out: taken and not settled */
	__u32 reserved;
};

/*
 * Locks
 *
 * A lock is a name with a number of permits; with more than one it is a semaphore. A claim is one
 * client's wish for a permit, and then its hold on it. Claims get their turns in the order in which
 * they were made. They end with their client, and clones get none. A lock exists only while it has
 * claims, or has to tell of a holder that died. None of these calls waits for a cycle.
 */

#define SHMGC_CLAIMS_MAX (1U << 16) /* for each client */
#define SHMGC_ABANDONED_LOCKS_MAX (1U << 16) /* for each heap; then one is forgotten */

#define SHMGC_CLAIM_HELD (1U << 0)
#define SHMGC_CLAIM_OWNER_DIED (1U << 1) /* an earlier holder did not release the permit */
#define SHMGC_CLAIM_UNUSED (1U << 2) /* see SHMGC_IOC_CLAIM_END */

/*
 * SHMGC_IOC_CLAIM takes @name and @permits, sets @id and @flags, and never waits. EEXIST: the lock
 * has claims with another number of permits, and @permits is set to that.
 */
struct shmgc_ioc_claim {
	__u64 id;
	__u32 flags; /* out: SHMGC_CLAIM_HELD and SHMGC_CLAIM_OWNER_DIED */
	__u32 permits;
	char name[SHMGC_NAME_SIZE];
};

/*
 * Waits until claim @id is held. After ETIMEDOUT or EINTR it is still in the queue. ECANCELED: it
 * was ended meanwhile. ESTALE, here and below: the client has no such claim.
 */
struct shmgc_ioc_claim_wait {
	__u64 id;
	__u64 deadline;
	__u32 flags; /* out: as for SHMGC_IOC_CLAIM */
	__u32 reserved;
};

/*
 * Releases a claim's permit, or takes the claim out of the queue. If it was held, the next holder
 * is told of a death with SHMGC_CLAIM_OWNER_DIED, and with SHMGC_CLAIM_UNUSED if this one was told.
 */
struct shmgc_ioc_claim_end {
	__u64 id;
	__u32 flags;
	__u32 reserved;
};

/* SHMGC_IOC_CLAIM_NEXT takes @id and gives the claim with the next higher one, or ENOENT. */
struct shmgc_claim_info {
	__u64 id;
	__u64 client;
	__u64 age_ns; /* since it began to hold, or to wait */
	__u32 flags; /* as for SHMGC_IOC_CLAIM */
	__u32 permits;
	char name[SHMGC_NAME_SIZE];
};

#define SHMGC_IOC_MAGIC 0xb9

/* On the device */
#define SHMGC_IOC_VERSION _IOR(SHMGC_IOC_MAGIC, 0x00, struct shmgc_ioc_version)
#define SHMGC_IOC_OPEN _IOW(SHMGC_IOC_MAGIC, 0x01, struct shmgc_ioc_open)
#define SHMGC_IOC_UNLINK _IOW(SHMGC_IOC_MAGIC, 0x02, struct shmgc_ioc_unlink)
#define SHMGC_IOC_HEAP_NEXT _IOWR(SHMGC_IOC_MAGIC, 0x03, struct shmgc_heap_info)
#define SHMGC_IOC_TICKET_OPEN _IOWR(SHMGC_IOC_MAGIC, 0x04, struct shmgc_ioc_ticket)

/* On a heap descriptor */
#define SHMGC_IOC_INFO _IOR(SHMGC_IOC_MAGIC, 0x10, struct shmgc_heap_info)
/* Another descriptor for the heap, with SHMGC_OPEN_READ_ONLY if asked. */
#define SHMGC_IOC_REOPEN _IOW(SHMGC_IOC_MAGIC, 0x11, struct shmgc_ioc_flags)
/* A client descriptor. Takes SHMGC_ATTACH_*. */
#define SHMGC_IOC_ATTACH _IOW(SHMGC_IOC_MAGIC, 0x12, struct shmgc_ioc_flags)
/*
 * Another descriptor of the client that is bound to the caller's address space, for a process that
 * has closed its own. ENOENT if there is none; EROFS if it has more rights than this descriptor.
 */
#define SHMGC_IOC_FIND_CLIENT _IOW(SHMGC_IOC_MAGIC, 0x22, struct shmgc_ioc_flags)
#define SHMGC_IOC_SET _IOW(SHMGC_IOC_MAGIC, 0x13, struct shmgc_ioc_set)
#define SHMGC_IOC_STATS _IOR(SHMGC_IOC_MAGIC, 0x14, struct shmgc_heap_stats)
#define SHMGC_IOC_PAUSES _IOW(SHMGC_IOC_MAGIC, 0x15, struct shmgc_ioc_pauses)
#define SHMGC_IOC_COLLECT _IOWR(SHMGC_IOC_MAGIC, 0x16, struct shmgc_ioc_collect)
#define SHMGC_IOC_TYPE_DEFINE _IOWR(SHMGC_IOC_MAGIC, 0x17, struct shmgc_ioc_type)
#define SHMGC_IOC_TYPE_GET _IOWR(SHMGC_IOC_MAGIC, 0x18, struct shmgc_ioc_type)
#define SHMGC_IOC_ROOT_NEXT _IOWR(SHMGC_IOC_MAGIC, 0x19, struct shmgc_ioc_root)
#define SHMGC_IOC_ROOT_UNLINK _IOW(SHMGC_IOC_MAGIC, 0x1a, struct shmgc_ioc_root)
#define SHMGC_IOC_CLIENT_NEXT _IOWR(SHMGC_IOC_MAGIC, 0x1b, struct shmgc_client_info)
#define SHMGC_IOC_EVICT _IOW(SHMGC_IOC_MAGIC, 0x1c, struct shmgc_ioc_id)
/* Evicts every client and empties the heap. Types and the names of roots stay. */
#define SHMGC_IOC_RESET _IOW(SHMGC_IOC_MAGIC, 0x1d, struct shmgc_ioc_flags)
#define SHMGC_IOC_HELD _IOWR(SHMGC_IOC_MAGIC, 0x1e, struct shmgc_ioc_held)
#define SHMGC_IOC_LOCATE _IOWR(SHMGC_IOC_MAGIC, 0x1f, struct shmgc_ioc_locate)
#define SHMGC_IOC_CHANNEL_NEXT _IOWR(SHMGC_IOC_MAGIC, 0x20, struct shmgc_channel_info)
#define SHMGC_IOC_CHANNEL_UNLINK _IOW(SHMGC_IOC_MAGIC, 0x21, struct shmgc_channel_info)
#define SHMGC_IOC_CLAIM_NEXT _IOWR(SHMGC_IOC_MAGIC, 0x28, struct shmgc_claim_info)
#define SHMGC_IOC_CAPTURE _IOWR(SHMGC_IOC_MAGIC, 0x2c, struct shmgc_ioc_capture)
/* Lets the name lead to a heap made with SHMGC_OPEN_UNLINKED, once. EEXIST: it is taken. */
#define SHMGC_IOC_LINK _IOW(SHMGC_IOC_MAGIC, 0x2d, struct shmgc_ioc_flags)

/* On a client descriptor. All but the first need the client to be bound to the caller. */
#define SHMGC_IOC_LAYOUT _IOR(SHMGC_IOC_MAGIC, 0x30, struct shmgc_client_layout)
/* Gives the calling thread a slot, and sets the index. */
#define SHMGC_IOC_THREAD_ADD _IOR(SHMGC_IOC_MAGIC, 0x31, struct shmgc_ioc_index)
#define SHMGC_IOC_THREAD_REMOVE _IOW(SHMGC_IOC_MAGIC, 0x32, struct shmgc_ioc_index)
#define SHMGC_IOC_ALLOC _IOWR(SHMGC_IOC_MAGIC, 0x33, struct shmgc_ioc_alloc)
#define SHMGC_IOC_SYNC _IOW(SHMGC_IOC_MAGIC, 0x34, struct shmgc_ioc_sync)
#define SHMGC_IOC_RESERVE _IOW(SHMGC_IOC_MAGIC, 0x35, struct shmgc_ioc_reserve)
#define SHMGC_IOC_HANDLES _IOWR(SHMGC_IOC_MAGIC, 0x36, struct shmgc_ioc_handles)
/*
 * An unbound client with copies of this one's handles, pins and open roots. The
 * caller's slot is inert in it: never given out, and zero but for the barrier.
 */
#define SHMGC_IOC_CLONE _IOW(SHMGC_IOC_MAGIC, 0x37, struct shmgc_ioc_flags)
/* Gives up write access. ETXTBSY while a writable data mapping exists. */
#define SHMGC_IOC_RESTRICT _IOW(SHMGC_IOC_MAGIC, 0x38, struct shmgc_ioc_flags)
#define SHMGC_IOC_ROOT_OPEN _IOWR(SHMGC_IOC_MAGIC, 0x39, struct shmgc_ioc_root)
#define SHMGC_IOC_ROOT_CLOSE _IOW(SHMGC_IOC_MAGIC, 0x3a, struct shmgc_ioc_index)
#define SHMGC_IOC_ROOT_WAKE _IOW(SHMGC_IOC_MAGIC, 0x3b, struct shmgc_ioc_index)
/*
 * A descriptor that is readable once an open root's version differs from the
 * one last read from it, or from the one at the time of this call. read() gives
 * the version as a __u64, or EAGAIN; it never blocks.
 */
#define SHMGC_IOC_ROOT_WATCH _IOW(SHMGC_IOC_MAGIC, 0x3c, struct shmgc_ioc_index)
/*
 * SHMGC_IOC_CLONE for a fork that another thread makes: that thread's slot, @index,
 * is inert too. EINVAL if it is not below max_slots.
 */
#define SHMGC_IOC_CLONE_FOR _IOW(SHMGC_IOC_MAGIC, 0x3d, struct shmgc_ioc_index)
#define SHMGC_IOC_PIN _IOWR(SHMGC_IOC_MAGIC, 0x40, struct shmgc_ioc_pin)
#define SHMGC_IOC_PIN_SHARE _IOWR(SHMGC_IOC_MAGIC, 0x41, struct shmgc_ioc_pin)
#define SHMGC_IOC_PIN_KEY _IOWR(SHMGC_IOC_MAGIC, 0x42, struct shmgc_ioc_pin)
#define SHMGC_IOC_UNPIN _IOW(SHMGC_IOC_MAGIC, 0x43, struct shmgc_ioc_index)
#define SHMGC_IOC_TICKET_ISSUE _IOWR(SHMGC_IOC_MAGIC, 0x48, struct shmgc_ioc_ticket)
#define SHMGC_IOC_TICKET_REDEEM _IOW(SHMGC_IOC_MAGIC, 0x49, struct shmgc_ioc_ticket)
#define SHMGC_IOC_TICKET_REVOKE _IOW(SHMGC_IOC_MAGIC, 0x4a, struct shmgc_ioc_ticket)
#define SHMGC_IOC_TICKET_JOIN _IOW(SHMGC_IOC_MAGIC, 0x4b, struct shmgc_ioc_ticket_group)
#define SHMGC_IOC_TICKET_BIND _IOW(SHMGC_IOC_MAGIC, 0x4c, struct shmgc_ioc_ticket_group)
#define SHMGC_IOC_TICKET_END_CARRIER _IOW(SHMGC_IOC_MAGIC, 0x4d, struct shmgc_ioc_ticket_group)
#define SHMGC_IOC_CHANNEL_OPEN _IOW(SHMGC_IOC_MAGIC, 0x50, struct shmgc_channel_info)
#define SHMGC_IOC_ENDPOINT _IOW(SHMGC_IOC_MAGIC, 0x51, struct shmgc_ioc_endpoint)
#define SHMGC_IOC_SEND _IOW(SHMGC_IOC_MAGIC, 0x52, struct shmgc_ioc_message)
#define SHMGC_IOC_RECEIVE _IOWR(SHMGC_IOC_MAGIC, 0x53, struct shmgc_ioc_message)
#define SHMGC_IOC_TAKE _IOWR(SHMGC_IOC_MAGIC, 0x54, struct shmgc_ioc_message)
#define SHMGC_IOC_SETTLE _IOW(SHMGC_IOC_MAGIC, 0x55, struct shmgc_ioc_settle)
#define SHMGC_IOC_LENGTH _IOWR(SHMGC_IOC_MAGIC, 0x56, struct shmgc_ioc_length)
#define SHMGC_IOC_UNRECEIVE _IOW(SHMGC_IOC_MAGIC, 0x57, struct shmgc_ioc_message)
/*
 * A writer's send of a message from an image. It keeps the deliveries in its status. Since it may
 * have been a job, it can take the queue up to SHMGC_JOBS_MAX beyond its capacity.
 */
#define SHMGC_IOC_REQUEUE _IOW(SHMGC_IOC_MAGIC, 0x5f, struct shmgc_ioc_message)
#define SHMGC_IOC_CLAIM _IOWR(SHMGC_IOC_MAGIC, 0x58, struct shmgc_ioc_claim)
#define SHMGC_IOC_CLAIM_WAIT _IOWR(SHMGC_IOC_MAGIC, 0x59, struct shmgc_ioc_claim_wait)
#define SHMGC_IOC_CLAIM_END _IOW(SHMGC_IOC_MAGIC, 0x5a, struct shmgc_ioc_claim_end)
/*
 * A descriptor that is readable when it is time to call SHMGC_IOC_CLAIM_WAIT: the claim's turn has
 * come, or it is held or has ended. read() then gives its id as a __u64, and otherwise EAGAIN.
 */
#define SHMGC_IOC_CLAIM_WATCH _IOW(SHMGC_IOC_MAGIC, 0x5b, struct shmgc_ioc_id)

/* On a client descriptor that was attached with SHMGC_ATTACH_CHECK */
#define SHMGC_IOC_CHECK _IOWR(SHMGC_IOC_MAGIC, 0x60, struct shmgc_ioc_check)

#endif /* _UAPI_LINUX_SHMGC_H */
