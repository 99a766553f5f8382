// SPDX-License-Identifier: GPL-2.0
/*
 * A ticket is in one of three places (enum keeper): its issuer's list, its heap's
 * list of those that other clients keep, or its heap's queue of those that will
 * expire. In the first two cases a client holds the heap. In the last the expiry
 * work does: it has a reference whenever it is pending or running, so it is never
 * cancelled.
 */
#include <linux/module.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/timerqueue.h>

#include "services/hold.h"
#include "services/registry.h"
#include "services/ticket.h"

/* How long a process has to attach, after opening a heap with a ticket. */
#define OPENED_MS (60 * MSEC_PER_SEC)

#define ISSUE_FLAGS \
	(SHMGC_TICKET_READ_ONLY | SHMGC_TICKET_KEPT_BY_ALL | SHMGC_TICKET_KEPT_BY_FAMILY)

/* A ticket only moves down this list. */
enum keeper {
	KEPT_BY_ISSUER,
	KEPT_BY_OTHERS,
	EXPIRING,
};

/**
 * struct ticket_record - the kernel's half of a ticket; guarded by heap->lock
 * @hold: keeps the object alive
 * @node: in the heap's tree, by @digest
 * @digest: a keyed hash of the secret, so that a search's timing tells nothing
 * @ticket: what has to be shown
 * @keeper: where it is
 * @issuer: its client, while that keeps it
 * @issued: in that client's list, or in the heap's list of kept tickets
 * @family: whose members keep it after @issuer, or 0 for all clients
 * @carrier: what it travels by, or 0
 * @uid: the issuer's
 * @flags: SHMGC_TICKET_*, as it was issued
 * @expiry: when it ends
 * @linger_ms: how long it outlasts its keepers
 * @writable: the access that it gives
 * @opened: it has given that access
 */
struct ticket_record {
	struct shmgc_hold hold;
	struct rb_node node;
	u64 digest;
	struct shmgc_ticket ticket;
	enum keeper keeper;
	struct shmgc_client *issuer;
	struct list_head issued;
	u64 family;
	u64 carrier;
	kuid_t uid;
	u32 flags;
	struct timerqueue_node expiry;
	u32 linger_ms;
	bool writable;
	bool opened;
};

/**
 * struct ticket_table - a heap's tickets
 * @heap: the heap
 * @by_digest: all of them
 * @clients: the struct issued of each client that has not left
 * @kept: the tickets that have outlived their issuers, and that other clients keep
 * @expiring: those that no client keeps any more
 * @expiry: pending while there are any
 */
struct ticket_table {
	struct shmgc_heap *heap;
	struct rb_root by_digest;
	struct list_head clients;
	struct list_head kept;
	struct timerqueue_head expiring;
	struct delayed_work expiry;
};

/**
 * struct issued - a client's part; guarded by heap->lock
 * @list: the tickets that it has issued and still keeps
 * @count: their number
 * @link: in the heap's list, until it leaves
 * @family: the one that it has joined, or 0
 */
struct issued {
	struct list_head list;
	u32 count;
	struct list_head link;
	u64 family;
};

static unsigned int ticket_linger_max_ms = 60 * 60 * MSEC_PER_SEC;

static struct ticket_table *table_of(struct shmgc_heap *heap)
{
	return shmgc_heap_state(heap, &shmgc_ticket_service);
}

static struct issued *issued_by(struct shmgc_client *client)
{
	return shmgc_client_state(client, &shmgc_ticket_service);
}

static u64 digest_of(const struct shmgc_ticket *ticket)
{
	static siphash_key_t key;

	get_random_once(&key, sizeof(key));
	return siphash(ticket, sizeof(*ticket), &key);
}

static struct ticket_record *record_of(const struct rb_node *node)
{
	return rb_entry(node, struct ticket_record, node);
}

static bool is_before(struct rb_node *a, const struct rb_node *b)
{
	return record_of(a)->digest < record_of(b)->digest;
}

static int compare_digest(const void *key, const struct rb_node *node)
{
	u64 left = *(const u64 *)key, right = record_of(node)->digest;

	return left < right ? -1 : left > right;
}

static struct ticket_record *find_locked(struct shmgc_heap *heap, const struct shmgc_ticket *ticket)
{
	u64 digest = digest_of(ticket);
	struct ticket_record *record;
	struct rb_node *node;

	rb_for_each(node, &digest, &table_of(heap)->by_digest, compare_digest) {
		record = record_of(node);
		/* Only a guess that matches the keyed digest gets here to be timed. */
		if (memcmp(&record->ticket, ticket, sizeof(*ticket)))
			continue;
		if (record->keeper != EXPIRING || ktime_get() < record->expiry.expires)
			return record;
	}
	return NULL;
}

/* Gives the record a new secret, and puts it in the tree. */
static void seal_locked(struct shmgc_heap *heap, struct ticket_record *record)
{
	record->ticket.heap = heap->id;
	get_random_bytes(record->ticket.secret, sizeof(record->ticket.secret));
	record->digest = digest_of(&record->ticket);
	rb_add(&record->node, &table_of(heap)->by_digest, is_before);
}

/* Follows a change to the queue. The caller has a reference to the heap. */
static void rearm_locked(struct shmgc_heap *heap)
{
	struct timerqueue_node *next = timerqueue_getnext(&table_of(heap)->expiring);
	s64 left = next ? ktime_to_ns(ktime_sub(next->expires, ktime_get())) : 0;

	if (!next && !delayed_work_pending(&table_of(heap)->expiry))
		return;
	shmgc_heap_get(heap);
	if (mod_delayed_work(shmgc_workqueue, &table_of(heap)->expiry,
			     left > 0 ? nsecs_to_jiffies(left) + 1 : 0))
		refcount_dec(&heap->refs);
}

static void unlist_locked(struct shmgc_heap *heap, struct ticket_record *record)
{
	if (record->keeper == EXPIRING)
		timerqueue_del(&table_of(heap)->expiring, &record->expiry);
	else
		list_del(&record->issued);
	if (record->keeper == KEPT_BY_ISSUER)
		issued_by(record->issuer)->count--;
	record->issuer = NULL;
}

static void hand_over_locked(struct shmgc_heap *heap, struct ticket_record *record,
			     enum keeper keeper)
{
	if (record->keeper == KEPT_BY_ISSUER)
		shmgc_hold_disown(heap->gc, &record->hold);
	unlist_locked(heap, record);
	record->keeper = keeper;
}

static void expire_by_locked(struct shmgc_heap *heap, struct ticket_record *record, ktime_t time)
{
	if (record->keeper == EXPIRING)
		time = min(time, record->expiry.expires);
	hand_over_locked(heap, record, EXPIRING);
	record->expiry.expires = time;
	timerqueue_add(&table_of(heap)->expiring, &record->expiry);
}

static void linger_locked(struct shmgc_heap *heap, struct ticket_record *record)
{
	u32 time = min(record->linger_ms, READ_ONCE(ticket_linger_max_ms));

	expire_by_locked(heap, record, ktime_add_ms(ktime_get(), time));
}

static void drop_locked(struct shmgc_heap *heap, struct ticket_record *record)
{
	unlist_locked(heap, record);
	rb_erase(&record->node, &table_of(heap)->by_digest);
	memzero_explicit(&record->ticket, sizeof(record->ticket));
	shmgc_hold_drop(heap->gc, &record->hold);
}

static void drop_until(struct shmgc_heap *heap, ktime_t time)
{
	struct timerqueue_node *next;

	mutex_lock(&heap->lock);
	while ((next = timerqueue_getnext(&table_of(heap)->expiring)) && next->expires <= time)
		drop_locked(heap, container_of(next, struct ticket_record, expiry));
	rearm_locked(heap);
	mutex_unlock(&heap->lock);
}

static void expire(struct work_struct *work)
{
	struct shmgc_heap *heap =
		container_of(to_delayed_work(work), struct ticket_table, expiry)->heap;

	drop_until(heap, ktime_get());
	shmgc_heap_put(heap);
}

static int init_heap(struct shmgc_heap *heap)
{
	table_of(heap)->heap = heap;
	INIT_LIST_HEAD(&table_of(heap)->clients);
	INIT_LIST_HEAD(&table_of(heap)->kept);
	timerqueue_init_head(&table_of(heap)->expiring);
	INIT_DELAYED_WORK(&table_of(heap)->expiry, expire);
	return 0;
}

static int init_client(struct shmgc_client *client)
{
	INIT_LIST_HEAD(&issued_by(client)->list);
	mutex_lock(&client->heap->lock);
	list_add(&issued_by(client)->link, &table_of(client->heap)->clients);
	mutex_unlock(&client->heap->lock);
	return 0;
}

/* No client is attached, but one that is about to be could still keep tickets. */
static void drop_all(struct shmgc_heap *heap)
{
	struct ticket_record *record, *next;

	mutex_lock(&heap->lock);
	list_for_each_entry_safe(record, next, &table_of(heap)->kept, issued)
		drop_locked(heap, record);
	mutex_unlock(&heap->lock);
	drop_until(heap, KTIME_MAX);
}

static bool has_member_locked(struct shmgc_heap *heap, u64 family)
{
	struct issued *member;

	list_for_each_entry(member, &table_of(heap)->clients, link) {
		if (member->family == family)
			return true;
	}
	return false;
}

/* Follows a client's leaving of @family. Starts the linger time of what nobody keeps any more. */
static void release_kept_locked(struct shmgc_heap *heap, u64 family)
{
	bool deserted = list_empty(&table_of(heap)->clients);
	struct ticket_record *record, *next;

	if (deserted || (family && !has_member_locked(heap, family))) {
		list_for_each_entry_safe(record, next, &table_of(heap)->kept, issued) {
			if (deserted || record->family == family)
				linger_locked(heap, record);
			cond_resched();
		}
	}
	rearm_locked(heap);
}

static bool is_kept_by_others(const struct ticket_record *record, u64 family)
{
	if (!READ_ONCE(ticket_linger_max_ms))
		return false;
	return (record->flags & SHMGC_TICKET_KEPT_BY_ALL) ||
	       (family && (record->flags & SHMGC_TICKET_KEPT_BY_FAMILY));
}

/* An evicted client's tickets end at once, or it could keep the heap full by them. */
static void leave(struct shmgc_client *client, bool evicted)
{
	struct issued *issued = issued_by(client);
	struct shmgc_heap *heap = client->heap;
	struct ticket_record *record, *next;

	mutex_lock(&heap->lock);
	list_del_init(&issued->link);
	list_for_each_entry_safe(record, next, &issued->list, issued) {
		if (evicted) {
			expire_by_locked(heap, record, ktime_get());
		} else if (is_kept_by_others(record, issued->family)) {
			hand_over_locked(heap, record, KEPT_BY_OTHERS);
			list_add_tail(&record->issued, &table_of(heap)->kept);
			if (!(record->flags & SHMGC_TICKET_KEPT_BY_ALL))
				record->family = issued->family;
		} else {
			linger_locked(heap, record);
		}
	}
	release_kept_locked(heap, issued->family);
	mutex_unlock(&heap->lock);
}

/* A client that could not attach has never left. */
static void destroy_client(struct shmgc_client *client)
{
	if (!list_empty(&issued_by(client)->link))
		leave(client, false);
}

static int inherit_family(struct shmgc_client *child, struct shmgc_client *parent)
{
	mutex_lock(&parent->heap->lock);
	issued_by(child)->family = issued_by(parent)->family;
	mutex_unlock(&parent->heap->lock);
	return 0;
}

struct shmgc_service shmgc_ticket_service = {
	.heap_size = sizeof(struct ticket_table),
	.client_size = sizeof(struct issued),
	.init_heap = init_heap,
	.before_reset = drop_all,
	.init_client = init_client,
	.clone = inherit_family,
	.leave = leave,
	.destroy_client = destroy_client,
};

static int issue_locked(struct shmgc_client *client, struct ticket_record *record,
			struct shmgc_ioc_ticket *arg)
{
	struct shmgc_gc *gc = client->heap->gc;
	int err = issued_by(client)->count < SHMGC_TICKETS_MAX ? shmgc_gate_enter(gc) : -ENOSPC;

	if (err)
		return err;
	err = shmgc_handles_read(client->mutator, arg->handle, &record->hold.anchor.ref);
	if (!err)
		shmgc_anchor_add(gc, &record->hold.anchor);
	record->writable = !shmgc_mutator_is_read_only(client->mutator) &&
			   !(arg->flags & SHMGC_TICKET_READ_ONLY);
	shmgc_gate_leave(gc);
	if (err)
		return err;

	timerqueue_init(&record->expiry);
	record->linger_ms = arg->linger_ms;
	record->flags = arg->flags;
	record->uid = client->uid;
	record->issuer = client;
	list_add_tail(&record->issued, &issued_by(client)->list);
	issued_by(client)->count++;
	seal_locked(client->heap, record);
	arg->ticket = record->ticket;
	return 0;
}

int shmgc_ioctl_ticket_issue(struct shmgc_client *client, void *data)
{
	struct shmgc_ioc_ticket *arg = data;
	struct ticket_record *record;
	int err;

	if ((arg->flags & ~ISSUE_FLAGS) || arg->reserved)
		return -EINVAL;
	err = wait_for_random_bytes();
	if (err)
		return err;
	record = shmgc_hold_alloc(client, sizeof(*record), SHMGC_HELD_TICKET);
	if (IS_ERR(record))
		return PTR_ERR(record);

	mutex_lock(&client->heap->lock);
	err = issue_locked(client, record, arg);
	mutex_unlock(&client->heap->lock);
	if (err)
		shmgc_hold_free(&record->hold);
	return err;
}

static int open_locked(struct shmgc_heap *heap, struct shmgc_ioc_ticket *arg,
		       shmgc_ticket_grant_t *grant, void *context)
{
	struct ticket_record *record = find_locked(heap, &arg->ticket);
	int err;

	if (!record || record->opened)
		return -ESTALE;
	err = grant(heap, record->writable && !(arg->flags & SHMGC_TICKET_READ_ONLY), context);
	if (err)
		return err;

	record->opened = true;
	rb_erase(&record->node, &table_of(heap)->by_digest);
	seal_locked(heap, record);
	arg->ticket = record->ticket;
	expire_by_locked(heap, record, ktime_add_ms(ktime_get(), OPENED_MS));
	rearm_locked(heap);
	return 0;
}

/* The ticket is replaced by one that cannot open the heap again, unless @grant fails. */
int shmgc_ticket_open(struct shmgc_ioc_ticket *arg, shmgc_ticket_grant_t *grant, void *context)
{
	struct shmgc_heap *heap;
	int err;

	if ((arg->flags & ~SHMGC_TICKET_READ_ONLY) || arg->reserved)
		return -EINVAL;
	heap = shmgc_registry_get(arg->ticket.heap);
	if (!heap)
		return -ESTALE;

	mutex_lock(&heap->lock);
	err = open_locked(heap, arg, grant, context);
	mutex_unlock(&heap->lock);
	shmgc_heap_put(heap);
	return err;
}

static int deliver(struct shmgc_client *client, struct ticket_record *record, u32 handle)
{
	struct shmgc_gc *gc = client->heap->gc;
	int err = shmgc_gate_enter(gc);

	if (!err) {
		err = shmgc_handles_fill(client->mutator, handle, record->hold.anchor.ref);
		shmgc_gate_leave(gc);
	}
	return err;
}

static int use_up(struct shmgc_client *client, const struct shmgc_ioc_ticket *arg, bool redeem)
{
	struct shmgc_heap *heap = client->heap;
	struct ticket_record *record;
	int err = -ESTALE;

	if (arg->flags || arg->reserved)
		return -EINVAL;

	mutex_lock(&heap->lock);
	record = find_locked(heap, &arg->ticket);
	if (record)
		err = redeem ? deliver(client, record, arg->handle) : 0;
	if (!err) {
		drop_locked(heap, record);
		rearm_locked(heap);
	}
	mutex_unlock(&heap->lock);
	return err;
}

int shmgc_ioctl_ticket_redeem(struct shmgc_client *client, void *data)
{
	return use_up(client, data, true);
}

int shmgc_ioctl_ticket_revoke(struct shmgc_client *client, void *data)
{
	return use_up(client, data, false);
}

int shmgc_ioctl_ticket_join(struct shmgc_client *client, void *data)
{
	const struct shmgc_ioc_ticket_group *arg = data;
	u64 family = arg->id;

	mutex_lock(&client->heap->lock);
	swap(issued_by(client)->family, family);
	release_kept_locked(client->heap, family);
	mutex_unlock(&client->heap->lock);
	return 0;
}

int shmgc_ioctl_ticket_bind(struct shmgc_client *client, void *data)
{
	const struct shmgc_ioc_ticket_group *arg = data;
	struct ticket_record *record;

	mutex_lock(&client->heap->lock);
	record = find_locked(client->heap, &arg->ticket);
	if (record)
		record->carrier = arg->id;
	mutex_unlock(&client->heap->lock);
	return record ? 0 : -ESTALE;
}

/* A carrier's number is no secret. A writer could destroy any value anyway. */
static bool may_revoke(struct shmgc_client *client, const struct ticket_record *record)
{
	return !shmgc_mutator_is_read_only(client->mutator) ||
	       (!record->writable && uid_eq(record->uid, client->uid));
}

int shmgc_ioctl_ticket_end_carrier(struct shmgc_client *client, void *data)
{
	const struct shmgc_ioc_ticket_group *arg = data;
	struct shmgc_heap *heap = client->heap;
	struct ticket_record *record;
	struct rb_node *node, *next;

	if (!arg->id)
		return -EINVAL;
	mutex_lock(&heap->lock);
	for (node = rb_first(&table_of(heap)->by_digest); node; node = next) {
		next = rb_next(node);
		record = record_of(node);
		if (record->carrier == arg->id && !record->opened && may_revoke(client, record))
			drop_locked(heap, record);
		cond_resched();
	}
	rearm_locked(heap);
	mutex_unlock(&heap->lock);
	return 0;
}

static void expire_lingering_by(struct shmgc_heap *heap, ktime_t time)
{
	struct ticket_record *record;
	struct rb_node *node;

	mutex_lock(&heap->lock);
	for (node = rb_first(&table_of(heap)->by_digest); node; node = rb_next(node)) {
		record = record_of(node);
		if (record->keeper == EXPIRING ||
		    (record->keeper == KEPT_BY_OTHERS && !READ_ONCE(ticket_linger_max_ms)))
			expire_by_locked(heap, record, time);
		cond_resched();
	}
	rearm_locked(heap);
	mutex_unlock(&heap->lock);
}

/* Applies to tickets that linger already. Writing 0 ends all that have outlived their issuers. */
static int set_linger_max(const char *value, const struct kernel_param *parameter)
{
	int err = param_set_uint(value, parameter);
	struct shmgc_heap *heap;
	unsigned long id = 0;

	while (!err && (heap = shmgc_registry_get_next(&id))) {
		expire_lingering_by(heap, ktime_add_ms(ktime_get(), ticket_linger_max_ms));
		shmgc_heap_put(heap);
	}
	return err;
}

static const struct kernel_param_ops linger_max_ops = {
	.set = set_linger_max,
	.get = param_get_uint,
};
module_param_cb(ticket_linger_max_ms, &linger_max_ops, &ticket_linger_max_ms, 0644);
MODULE_PARM_DESC(ticket_linger_max_ms, "Longest that a ticket outlasts its keepers (default: 1 h)");
