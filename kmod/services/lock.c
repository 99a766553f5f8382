// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/string.h>
#include <linux/timerqueue.h>

#include "core/names.h"
#include "services/lock.h"
#include "services/lock_table.h"

/* How long a claim's first offer lasts, and its longest. */
#define OFFER_MIN_NS (10 * NSEC_PER_MSEC)
#define OFFER_MAX_NS (1000 * NSEC_PER_MSEC)

/* lock.h draws these. */
enum claim_state {
	CLAIM_WAITING,
	CLAIM_OFFERED,
	CLAIM_PASSED,
	CLAIM_HELD,
	CLAIM_ENDED,
};

/**
 * struct shmgc_claim - the heap's mutex guards what changes
 * @refs: one until it has ended, and one for each call and descriptor that waits for it
 * @payer: held
 * @id: never reused; fixed
 * @state: can be read without the mutex
 * @read_only: its client was, when it was made
 * @owner_died: it is held, and has been told of a death
 * @client: until it has ended
 * @lock: likewise
 * @node: in the heap's claims
 * @of_client: in its client's
 * @queued: in its lock's queue while it is CLAIM_WAITING
 * @offer: in the heap's offers while it is CLAIM_OFFERED
 * @offer_ns: how long its next offer lasts
 * @since_ns: when it began to wait, or to hold
 * @waiters: woken when it stops waiting or has ended
 */
struct shmgc_claim {
	refcount_t refs;
	struct shmgc_payer *payer;
	u64 id;
	enum claim_state state;
	bool read_only;
	bool owner_died;
	struct shmgc_client *client;
	struct shmgc_lock *lock;
	struct rb_node node;
	struct list_head of_client;
	struct rb_node queued;
	struct timerqueue_node offer;
	u64 offer_ns;
	u64 since_ns;
	struct shmgc_waiters waiters;
};

/**
 * struct heap_locks - a heap's state
 * @mutex: guards the rest, each client's state, and all locks and claims
 * @table: the locks
 * @claims: those that have not ended, by id
 * @offers: by the time at which they expire
 * @expiry: runs no later than just after the first of those
 */
struct heap_locks {
	struct mutex mutex; /* guards the rest */
	struct shmgc_lock_table table;
	struct rb_root claims;
	struct timerqueue_head offers;
	struct delayed_work expiry;
};

struct client_claims {
	struct list_head list;
	u32 count;
};

#define claim_at(at) rb_entry(at, struct shmgc_claim, node)
#define queued_claim_at(at) rb_entry(at, struct shmgc_claim, queued)

static atomic64_t last_id;

static struct heap_locks *locks_of(struct shmgc_heap *heap)
{
	return shmgc_heap_state(heap, &shmgc_lock_service);
}

static struct client_claims *claims_of(struct shmgc_client *client)
{
	return shmgc_client_state(client, &shmgc_lock_service);
}

/* Needs no lock. */
u64 shmgc_claim_count(struct shmgc_client *client)
{
	return READ_ONCE(claims_of(client)->count);
}

void shmgc_claim_put(struct shmgc_claim *claim)
{
	if (refcount_dec_and_test(&claim->refs))
		shmgc_payer_free(claim->payer, claim, sizeof(*claim));
}

wait_queue_head_t *shmgc_claim_waitqueue(struct shmgc_claim *claim)
{
	return &claim->waiters.wait;
}

/* 0 while there is nothing for its client to do but wait. */
u64 shmgc_claim_id_if_ready(const struct shmgc_claim *claim)
{
	return READ_ONCE(claim->state) == CLAIM_WAITING ? 0 : claim->id;
}

static void set_state_locked(struct shmgc_claim *claim, enum claim_state state)
{
	WRITE_ONCE(claim->state, state);
	shmgc_waiters_wake_locked(&claim->waiters);
}

static bool came_earlier(struct rb_node *node, const struct rb_node *other)
{
	return queued_claim_at(node)->id < queued_claim_at(other)->id;
}

static void enqueue_locked(struct shmgc_claim *claim)
{
	rb_add(&claim->queued, &claim->lock->queue, came_earlier);
	WRITE_ONCE(claim->state, CLAIM_WAITING);
}

static void schedule_expiry_locked(struct heap_locks *locks)
{
	struct timerqueue_node *first = timerqueue_getnext(&locks->offers);
	s64 left = first ? ktime_sub(first->expires, ktime_get()) : 0;

	if (first)
		mod_delayed_work(shmgc_workqueue, &locks->expiry,
				 nsecs_to_jiffies(max_t(s64, left, 0)) + 1);
}

/* Offers each free permit to the next claim in the queue. */
static void make_offers_locked(struct heap_locks *locks, struct shmgc_lock *lock)
{
	while (lock->given < lock->permits && rb_first(&lock->queue)) {
		struct shmgc_claim *claim = queued_claim_at(rb_first(&lock->queue));

		rb_erase(&claim->queued, &lock->queue);
		lock->given++;
		claim->offer.expires = ktime_get() + claim->offer_ns;
		timerqueue_add(&locks->offers, &claim->offer);
		if (timerqueue_getnext(&locks->offers) == &claim->offer)
			schedule_expiry_locked(locks);
		set_state_locked(claim, CLAIM_OFFERED);
	}
}

/* Takes away what a claim has in its present state: a place in the queue, an offer or a permit. */
static void withdraw_locked(struct heap_locks *locks, struct shmgc_claim *claim)
{
	if (claim->state == CLAIM_WAITING)
		rb_erase(&claim->queued, &claim->lock->queue);
	if (claim->state == CLAIM_OFFERED)
		timerqueue_del(&locks->offers, &claim->offer);
	if (claim->state == CLAIM_OFFERED || claim->state == CLAIM_HELD)
		claim->lock->given--;
}

static void expire_offers(struct work_struct *work)
{
	struct heap_locks *locks = container_of(to_delayed_work(work), struct heap_locks, expiry);
	struct timerqueue_node *first;
	ktime_t now = ktime_get();

	mutex_lock(&locks->mutex);
	while ((first = timerqueue_getnext(&locks->offers)) && first->expires <= now) {
		struct shmgc_claim *claim = container_of(first, struct shmgc_claim, offer);

		withdraw_locked(locks, claim);
		claim->offer_ns = min_t(u64, 2 * claim->offer_ns, OFFER_MAX_NS);
		set_state_locked(claim, CLAIM_PASSED);
		make_offers_locked(locks, claim->lock);
		cond_resched();
	}
	schedule_expiry_locked(locks);
	mutex_unlock(&locks->mutex);
}

/* The claim's client asks for its permit. Returns whether it holds that now. */
static bool try_to_hold_locked(struct heap_locks *locks, struct shmgc_claim *claim)
{
	struct shmgc_lock *lock = claim->lock;

	if (claim->state == CLAIM_HELD)
		return true;
	if (claim->state != CLAIM_OFFERED && lock->given == lock->permits) {
		if (claim->state == CLAIM_PASSED)
			enqueue_locked(claim);
		return false;
	}
	withdraw_locked(locks, claim);
	lock->given++;
	claim->owner_died = shmgc_lock_report_death(lock, claim->read_only);
	claim->since_ns = ktime_get_ns();
	set_state_locked(claim, CLAIM_HELD);
	return true;
}

/* If the claim is held, @died has the next holder told of a death. */
static void end_locked(struct heap_locks *locks, struct shmgc_claim *claim, bool died)
{
	struct client_claims *own = claims_of(claim->client);
	struct shmgc_lock *lock = claim->lock;

	if (died && claim->state == CLAIM_HELD)
		shmgc_lock_note_death(lock, claim->read_only);
	withdraw_locked(locks, claim);
	rb_erase(&claim->node, &locks->claims);
	list_del(&claim->of_client);
	WRITE_ONCE(own->count, own->count - 1);
	set_state_locked(claim, CLAIM_ENDED);
	shmgc_claim_put(claim);

	make_offers_locked(locks, lock);
	shmgc_lock_table_put(&locks->table, lock);
}

static u32 flags_locked(const struct shmgc_claim *claim)
{
	return (claim->state == CLAIM_HELD ? SHMGC_CLAIM_HELD : 0) |
	       (claim->owner_died ? SHMGC_CLAIM_OWNER_DIED : 0);
}

static bool has_lower_id(struct rb_node *node, const struct rb_node *other)
{
	return claim_at(node)->id < claim_at(other)->id;
}

static int compare_id(const void *id, const struct rb_node *node)
{
	u64 wanted = *(const u64 *)id;

	return (wanted > claim_at(node)->id) - (wanted < claim_at(node)->id);
}

/* Matches every claim with a higher id. */
static int compare_above(const void *id, const struct rb_node *node)
{
	return *(const u64 *)id >= claim_at(node)->id;
}

/* The client's claim @id, or an ERR_PTR(). */
static struct shmgc_claim *find_locked(struct shmgc_client *client, u64 id)
{
	struct rb_node *node = rb_find_first(&id, &locks_of(client->heap)->claims, compare_id);

	if (shmgc_mutator_is_gone(client->mutator))
		return ERR_PTR(-ENOTCONN);
	return node && claim_at(node)->client == client ? claim_at(node) : ERR_PTR(-ESTALE);
}

/* The same with a reference, which does not keep the client or the heap. */
struct shmgc_claim *shmgc_claim_get(struct shmgc_client *client, u64 id)
{
	struct heap_locks *locks = locks_of(client->heap);
	struct shmgc_claim *claim;

	mutex_lock(&locks->mutex);
	claim = find_locked(client, id);
	if (!IS_ERR(claim))
		refcount_inc(&claim->refs);
	mutex_unlock(&locks->mutex);
	return claim;
}

static struct shmgc_claim *alloc_claim(struct shmgc_client *client)
{
	struct shmgc_payer *payer;
	struct shmgc_claim *claim = shmgc_payer_alloc(client, sizeof(*claim), &payer);

	if (IS_ERR(claim))
		return claim;
	refcount_set(&claim->refs, 1);
	claim->payer = payer;
	claim->client = client;
	claim->read_only = shmgc_mutator_is_read_only(client->mutator);
	timerqueue_init(&claim->offer);
	claim->offer_ns = OFFER_MIN_NS;
	claim->since_ns = ktime_get_ns();
	shmgc_waiters_init(&claim->waiters, EPOLLIN | EPOLLRDNORM);
	return claim;
}

/* Puts a new claim at the end of its lock's queue, and sets the results. */
static int add_locked(struct heap_locks *locks, struct shmgc_claim *claim,
		      struct shmgc_ioc_claim *arg)
{
	struct client_claims *own = claims_of(claim->client);

	if (shmgc_mutator_is_gone(claim->client->mutator))
		return -ENOTCONN;
	if (own->count == SHMGC_CLAIMS_MAX)
		return -ENOSPC;
	if (claim->lock->permits != arg->permits) {
		arg->permits = claim->lock->permits;
		return -EEXIST;
	}

	claim->id = atomic64_inc_return(&last_id);
	rb_add(&claim->node, &locks->claims, has_lower_id);
	list_add(&claim->of_client, &own->list);
	WRITE_ONCE(own->count, own->count + 1);
	enqueue_locked(claim);
	try_to_hold_locked(locks, claim);
	arg->id = claim->id;
	arg->flags = flags_locked(claim);
	return 0;
}

int shmgc_ioctl_claim(struct shmgc_client *client, void *data)
{
	struct heap_locks *locks = locks_of(client->heap);
	struct shmgc_ioc_claim *arg = data;
	int err = shmgc_name_check(arg->name);
	struct shmgc_claim *claim;
	struct shmgc_lock *spare;

	if (err || !arg->permits || arg->flags)
		return err ?: -EINVAL;
	claim = alloc_claim(client);
	if (IS_ERR(claim))
		return PTR_ERR(claim);
	spare = shmgc_lock_alloc(client, arg->name, arg->permits);
	if (IS_ERR(spare)) {
		shmgc_claim_put(claim);
		return PTR_ERR(spare);
	}

	mutex_lock(&locks->mutex);
	claim->lock = shmgc_lock_table_get(&locks->table, spare);
	err = add_locked(locks, claim, arg);
	if (err)
		shmgc_lock_table_put(&locks->table, claim->lock);
	mutex_unlock(&locks->mutex);
	if (err)
		shmgc_claim_put(claim);
	return err;
}

int shmgc_ioctl_claim_wait(struct shmgc_client *client, void *data)
{
	struct heap_locks *locks = locks_of(client->heap);
	struct shmgc_ioc_claim_wait *arg = data;
	struct shmgc_claim *claim;
	unsigned long seen;
	int err;

	if (arg->flags || arg->reserved)
		return -EINVAL;
	claim = shmgc_claim_get(client, arg->id);
	if (IS_ERR(claim))
		return PTR_ERR(claim);

	do {
		mutex_lock(&locks->mutex);
		if (fatal_signal_pending(current))
			err = -EINTR;
		else if (shmgc_mutator_is_gone(client->mutator))
			err = -ENOTCONN;
		else if (claim->state == CLAIM_ENDED)
			err = -ECANCELED;
		else
			err = try_to_hold_locked(locks, claim) ? 0 : -EWOULDBLOCK;
		arg->flags = err ? 0 : flags_locked(claim);
		seen = claim->waiters.changes;
		mutex_unlock(&locks->mutex);
		if (err != -EWOULDBLOCK)
			break;

		err = shmgc_waiters_wait(&claim->waiters, seen, arg->deadline);
	} while (!err);
	shmgc_claim_put(claim);
	return err;
}

int shmgc_ioctl_claim_end(struct shmgc_client *client, void *data)
{
	struct heap_locks *locks = locks_of(client->heap);
	struct shmgc_ioc_claim_end *arg = data;
	struct shmgc_claim *claim;

	if ((arg->flags & ~(SHMGC_CLAIM_OWNER_DIED | SHMGC_CLAIM_UNUSED)) || arg->reserved)
		return -EINVAL;

	mutex_lock(&locks->mutex);
	claim = find_locked(client, arg->id);
	if (!IS_ERR(claim))
		end_locked(locks, claim,
			   (arg->flags & SHMGC_CLAIM_OWNER_DIED) ||
				   ((arg->flags & SHMGC_CLAIM_UNUSED) && claim->owner_died));
	mutex_unlock(&locks->mutex);
	return PTR_ERR_OR_ZERO(claim);
}

int shmgc_ioctl_claim_next(struct shmgc_heap *heap, void *data)
{
	struct heap_locks *locks = locks_of(heap);
	struct shmgc_claim_info *info = data;
	struct rb_node *node;

	mutex_lock(&locks->mutex);
	node = rb_find_first(&info->id, &locks->claims, compare_above);
	if (node) {
		struct shmgc_claim *claim = claim_at(node);

		info->id = claim->id;
		info->client = claim->client->id;
		info->age_ns = ktime_get_ns() - claim->since_ns;
		info->flags = flags_locked(claim);
		info->permits = claim->lock->permits;
		strscpy_pad(info->name, claim->lock->name, sizeof(info->name));
	}
	mutex_unlock(&locks->mutex);
	return node ? 0 : -ENOENT;
}

static int init_heap(struct shmgc_heap *heap)
{
	struct heap_locks *locks = locks_of(heap);

	mutex_init(&locks->mutex);
	shmgc_lock_table_init(&locks->table);
	timerqueue_init_head(&locks->offers);
	INIT_DELAYED_WORK(&locks->expiry, expire_offers);
	return 0;
}

static void destroy_heap(struct shmgc_heap *heap)
{
	cancel_delayed_work_sync(&locks_of(heap)->expiry);
	shmgc_lock_table_destroy(&locks_of(heap)->table);
}

static int init_client(struct shmgc_client *client)
{
	INIT_LIST_HEAD(&claims_of(client)->list);
	return 0;
}

/* The client can no longer reach the heap's memory, so its permits can go to others. */
static void leave(struct shmgc_client *client, bool evicted)
{
	struct heap_locks *locks = locks_of(client->heap);
	struct shmgc_claim *claim, *next;

	mutex_lock(&locks->mutex);
	list_for_each_entry_safe(claim, next, &claims_of(client)->list, of_client) {
		end_locked(locks, claim, true);
		cond_resched();
	}
	mutex_unlock(&locks->mutex);
}

struct shmgc_service shmgc_lock_service = {
	.heap_size = sizeof(struct heap_locks),
	.client_size = sizeof(struct client_claims),
	.init_heap = init_heap,
	.destroy_heap = destroy_heap,
	.init_client = init_client,
	.leave = leave,
};
