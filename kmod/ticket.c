// SPDX-License-Identifier: GPL-2.0
/*
 * A ticket is either in its issuer's list or in its heap's queue of those that
 * will expire. In the first case the issuer holds the heap. In the second the
 * expiry work does: it has a reference whenever it is pending or running, so it is
 * never cancelled.
 */
#include <linux/module.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/siphash.h>

#include "hold.h"
#include "registry.h"
#include "ticket.h"

/* How long a process has to attach, after opening a heap with a ticket. */
#define OPENED_MS (60 * MSEC_PER_SEC)

/**
 * struct shmgc_stub - the kernel's half of a ticket; guarded by the heap's lock
 * @hold: keeps the object alive
 * @node: in the heap's tree, by @digest
 * @digest: a keyed hash of the secret, so that a search's timing tells nothing
 * @ticket: what has to be shown
 * @issuer: its client, or NULL once @expiry is queued
 * @issued: in that client's list
 * @expiry: when it ends
 * @linger_ms: how long it outlasts @issuer
 * @writable: the access that it gives
 * @opened: it has given that access
 */
struct shmgc_stub {
	struct shmgc_hold hold;
	struct rb_node node;
	u64 digest;
	struct shmgc_ticket ticket;
	struct shmgc_client *issuer;
	struct list_head issued;
	struct timerqueue_node expiry;
	u32 linger_ms;
	bool writable;
	bool opened;
};

static unsigned int ticket_linger_max_ms = 60 * 60 * MSEC_PER_SEC;

static u64 digest_of(const struct shmgc_ticket *ticket)
{
	static siphash_key_t key;

	get_random_once(&key, sizeof(key));
	return siphash(ticket, sizeof(*ticket), &key);
}

static struct shmgc_stub *stub_of(const struct rb_node *node)
{
	return rb_entry(node, struct shmgc_stub, node);
}

static bool is_before(struct rb_node *a, const struct rb_node *b)
{
	return stub_of(a)->digest < stub_of(b)->digest;
}

static int compare_digest(const void *key, const struct rb_node *node)
{
	u64 left = *(const u64 *)key, right = stub_of(node)->digest;

	return left < right ? -1 : left > right;
}

static struct shmgc_stub *find_locked(struct shmgc_heap *heap, const struct shmgc_ticket *ticket)
{
	u64 digest = digest_of(ticket);
	struct shmgc_stub *stub;
	struct rb_node *node;

	rb_for_each(node, &digest, &heap->tickets, compare_digest) {
		stub = stub_of(node);
		/* Only a guess that matches the keyed digest gets here to be timed. */
		if (!memcmp(&stub->ticket, ticket, sizeof(*ticket)))
			return stub->issuer || ktime_get() < stub->expiry.expires ? stub : NULL;
	}
	return NULL;
}

/* Gives the stub a new secret, and puts it in the tree. */
static void seal_locked(struct shmgc_heap *heap, struct shmgc_stub *stub)
{
	stub->ticket.heap = heap->gc.id;
	get_random_bytes(stub->ticket.secret, sizeof(stub->ticket.secret));
	stub->digest = digest_of(&stub->ticket);
	rb_add(&stub->node, &heap->tickets, is_before);
}

/* Follows a change to the queue. The caller has a reference to the heap. */
static void rearm_locked(struct shmgc_heap *heap)
{
	struct timerqueue_node *next = timerqueue_getnext(&heap->expiring);
	s64 left = next ? ktime_to_ns(ktime_sub(next->expires, ktime_get())) : 0;

	if (!next && !delayed_work_pending(&heap->expiry))
		return;
	shmgc_heap_get(heap);
	if (mod_delayed_work(shmgc_workqueue, &heap->expiry,
			     left > 0 ? nsecs_to_jiffies(left) + 1 : 0))
		refcount_dec(&heap->refs);
}

static void unlist_locked(struct shmgc_heap *heap, struct shmgc_stub *stub)
{
	if (stub->issuer) {
		list_del(&stub->issued);
		stub->issuer->nr_tickets--;
		stub->issuer = NULL;
	} else {
		timerqueue_del(&heap->expiring, &stub->expiry);
	}
}

static void expire_by_locked(struct shmgc_heap *heap, struct shmgc_stub *stub, ktime_t time)
{
	if (stub->issuer)
		shmgc_hold_disown(&heap->gc, &stub->hold);
	else
		time = min(time, stub->expiry.expires);
	unlist_locked(heap, stub);
	stub->expiry.expires = time;
	timerqueue_add(&heap->expiring, &stub->expiry);
}

static void drop_locked(struct shmgc_heap *heap, struct shmgc_stub *stub)
{
	unlist_locked(heap, stub);
	rb_erase(&stub->node, &heap->tickets);
	memzero_explicit(&stub->ticket, sizeof(stub->ticket));
	shmgc_hold_drop(&heap->gc, &stub->hold);
}

static void drop_until(struct shmgc_heap *heap, ktime_t time)
{
	struct timerqueue_node *next;

	mutex_lock(&heap->lock);
	while ((next = timerqueue_getnext(&heap->expiring)) && next->expires <= time)
		drop_locked(heap, container_of(next, struct shmgc_stub, expiry));
	rearm_locked(heap);
	mutex_unlock(&heap->lock);
}

static void expire(struct work_struct *work)
{
	struct shmgc_heap *heap = container_of(to_delayed_work(work), struct shmgc_heap, expiry);

	drop_until(heap, ktime_get());
	shmgc_heap_put(heap);
}

void shmgc_ticket_init_heap(struct shmgc_heap *heap)
{
	timerqueue_init_head(&heap->expiring);
	INIT_DELAYED_WORK(&heap->expiry, expire);
}

/* For a reset. No client is left, so every ticket is in the queue. */
void shmgc_ticket_drop_all(struct shmgc_heap *heap)
{
	drop_until(heap, KTIME_MAX);
}

/* An evicted client's tickets end at once, or it could keep the heap full by them. */
void shmgc_ticket_linger_all(struct shmgc_client *client, bool evicted)
{
	struct shmgc_heap *heap = client->heap;
	struct shmgc_stub *stub, *next;
	ktime_t now = ktime_get();
	u32 most;

	mutex_lock(&heap->lock);
	most = evicted ? 0 : READ_ONCE(ticket_linger_max_ms);
	list_for_each_entry_safe(stub, next, &client->tickets, issued)
		expire_by_locked(heap, stub, ktime_add_ms(now, min(stub->linger_ms, most)));
	rearm_locked(heap);
	mutex_unlock(&heap->lock);
}

static int issue_locked(struct shmgc_client *client, struct shmgc_stub *stub,
			struct shmgc_ioc_ticket *arg)
{
	struct shmgc_gc *gc = &client->heap->gc;
	int err = client->nr_tickets < SHMGC_TICKETS_MAX ? shmgc_gate_enter(gc) : -ENOSPC;

	if (err)
		return err;
	err = shmgc_mutator_read_handle(gc, &client->mutator, arg->handle, &stub->hold.anchor.ref);
	if (!err)
		shmgc_anchor_add(gc, &stub->hold.anchor);
	stub->writable = !client->mutator.read_only && !(arg->flags & SHMGC_TICKET_READ_ONLY);
	shmgc_gate_leave(gc);
	if (err)
		return err;

	timerqueue_init(&stub->expiry);
	stub->linger_ms = arg->linger_ms;
	stub->issuer = client;
	list_add_tail(&stub->issued, &client->tickets);
	client->nr_tickets++;
	seal_locked(client->heap, stub);
	arg->ticket = stub->ticket;
	return 0;
}

int shmgc_ioctl_ticket_issue(struct shmgc_call *call)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_ioc_ticket *arg = call->arg;
	struct shmgc_stub *stub;
	int err;

	if ((arg->flags & ~SHMGC_TICKET_READ_ONLY) || arg->reserved)
		return -EINVAL;
	err = wait_for_random_bytes();
	if (err)
		return err;
	stub = shmgc_hold_alloc(client, sizeof(*stub), SHMGC_HELD_TICKET);
	if (IS_ERR(stub))
		return PTR_ERR(stub);

	mutex_lock(&client->heap->lock);
	err = issue_locked(client, stub, arg);
	mutex_unlock(&client->heap->lock);
	if (err)
		shmgc_hold_free(&stub->hold);
	return err;
}

static struct file *open_locked(struct shmgc_heap *heap, struct shmgc_ioc_ticket *arg)
{
	struct shmgc_stub *stub = find_locked(heap, &arg->ticket);
	struct file *file;

	if (!stub || stub->opened)
		return ERR_PTR(-ESTALE);
	file = shmgc_heap_file(heap, stub->writable && !(arg->flags & SHMGC_TICKET_READ_ONLY));
	if (IS_ERR(file))
		return file;

	stub->opened = true;
	rb_erase(&stub->node, &heap->tickets);
	seal_locked(heap, stub);
	arg->ticket = stub->ticket;
	expire_by_locked(heap, stub, ktime_add_ms(ktime_get(), OPENED_MS));
	rearm_locked(heap);
	return file;
}

int shmgc_ioctl_ticket_open(struct shmgc_call *call)
{
	struct shmgc_ioc_ticket *arg = call->arg;
	struct shmgc_heap *heap;
	struct file *file;

	if ((arg->flags & ~SHMGC_TICKET_READ_ONLY) || arg->reserved)
		return -EINVAL;
	heap = shmgc_registry_get(arg->ticket.heap);
	if (!heap)
		return -ESTALE;

	mutex_lock(&heap->lock);
	file = open_locked(heap, arg);
	mutex_unlock(&heap->lock);
	shmgc_heap_put(heap);
	return shmgc_call_return(call, file);
}

static int deliver(struct shmgc_client *client, struct shmgc_stub *stub, u32 handle)
{
	struct shmgc_gc *gc = &client->heap->gc;
	int err = shmgc_gate_enter(gc);

	if (!err) {
		err = shmgc_mutator_fill_handle(gc, &client->mutator, handle,
						stub->hold.anchor.ref);
		shmgc_gate_leave(gc);
	}
	return err;
}

static int use_up(struct shmgc_call *call, bool redeem)
{
	struct shmgc_client *client = call->file->private_data;
	struct shmgc_ioc_ticket *arg = call->arg;
	struct shmgc_heap *heap = client->heap;
	struct shmgc_stub *stub;
	int err = -ESTALE;

	if (arg->flags || arg->reserved)
		return -EINVAL;

	mutex_lock(&heap->lock);
	stub = find_locked(heap, &arg->ticket);
	if (stub)
		err = redeem ? deliver(client, stub, arg->handle) : 0;
	if (!err) {
		drop_locked(heap, stub);
		rearm_locked(heap);
	}
	mutex_unlock(&heap->lock);
	return err;
}

int shmgc_ioctl_ticket_redeem(struct shmgc_call *call)
{
	return use_up(call, true);
}

int shmgc_ioctl_ticket_revoke(struct shmgc_call *call)
{
	return use_up(call, false);
}

static void hasten(struct shmgc_heap *heap, ktime_t time)
{
	struct shmgc_stub *stub;
	struct rb_node *node;

	mutex_lock(&heap->lock);
	for (node = rb_first(&heap->tickets); node; node = rb_next(node)) {
		stub = stub_of(node);
		if (!stub->issuer)
			expire_by_locked(heap, stub, time);
		cond_resched();
	}
	rearm_locked(heap);
	mutex_unlock(&heap->lock);
}

/* Applies to tickets that linger already, so that writing 0 clears the way for rmmod. */
static int set_linger_max(const char *value, const struct kernel_param *parameter)
{
	int err = param_set_uint(value, parameter);
	struct shmgc_heap *heap;
	unsigned long id = 0;

	while (!err && (heap = shmgc_registry_get_next(&id))) {
		hasten(heap, ktime_add_ms(ktime_get(), ticket_linger_max_ms));
		shmgc_heap_put(heap);
	}
	return err;
}

static const struct kernel_param_ops linger_max_ops = {
	.set = set_linger_max,
	.get = param_get_uint,
};
module_param_cb(ticket_linger_max_ms, &linger_max_ops, &ticket_linger_max_ms, 0644);
MODULE_PARM_DESC(ticket_linger_max_ms, "Longest that a ticket outlasts its issuer (default: 1 h)");
