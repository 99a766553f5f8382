// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/kthread.h>

#include "gc/sched/ring.h"

#define RING_SIZE 4
#define SENDERS 6
#define MESSAGES_EACH 500

static int ring_init(struct kunit *test)
{
	struct shmgc_ring *ring = kunit_kzalloc(test, sizeof(*ring), GFP_KERNEL);

	test->priv = ring;
	return ring ? shmgc_ring_init(ring, RING_SIZE) : -ENOMEM;
}

static void ring_exit(struct kunit *test)
{
	if (test->priv)
		shmgc_ring_destroy(test->priv);
}

/* A message's length and words follow from its sender and its number. */
static bool send(struct shmgc_ring *ring, u8 from, u64 number)
{
	struct shmgc_envelope envelope = {
		.cycle = number,
		.id = SHMGC_MSG_MARKED,
		.from = from,
		.count = number % (SHMGC_BATCH_REFS + 1),
	};
	u64 words[SHMGC_BATCH_REFS];
	unsigned int i;

	for (i = 0; i < envelope.count; i++)
		words[i] = number << 16 | from << 8 | i;
	return shmgc_ring_send(ring, &envelope, words);
}

static bool is_message(const struct shmgc_message *message, u8 from, u64 number)
{
	unsigned int i;

	if (!message || message->envelope.from != from || message->envelope.cycle != number ||
	    message->envelope.count != number % (SHMGC_BATCH_REFS + 1))
		return false;
	for (i = 0; i < message->envelope.count; i++) {
		if (message->words[i] != (number << 16 | from << 8 | i))
			return false;
	}
	return true;
}

static void sizes_are_powers_of_two(struct kunit *test)
{
	struct shmgc_ring ring;

	KUNIT_EXPECT_EQ(test, shmgc_ring_init(&ring, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, shmgc_ring_init(&ring, 6), -EINVAL);
}

static void a_full_ring_refuses_and_keeps_all(struct kunit *test)
{
	struct shmgc_ring *ring = test->priv;
	u64 i;

	KUNIT_EXPECT_NULL(test, shmgc_ring_peek(ring));
	for (i = 0; i < RING_SIZE; i++)
		KUNIT_EXPECT_TRUE(test, send(ring, 0, i));
	KUNIT_EXPECT_FALSE(test, send(ring, 0, 99));

	/* Looking at a message does not free its slot. */
	KUNIT_EXPECT_TRUE(test, is_message(shmgc_ring_peek(ring), 0, 0));
	KUNIT_EXPECT_FALSE(test, send(ring, 0, 99));
	shmgc_ring_consume(ring);
	KUNIT_EXPECT_TRUE(test, send(ring, 0, RING_SIZE));

	for (i = 1; i <= RING_SIZE; i++) {
		KUNIT_EXPECT_TRUE(test, is_message(shmgc_ring_peek(ring), 0, i));
		shmgc_ring_consume(ring);
	}
	KUNIT_EXPECT_NULL(test, shmgc_ring_peek(ring));
}

static void slots_and_counters_wrap(struct kunit *test)
{
	struct shmgc_ring *ring = test->priv;
	u64 sent = 0, received = 0;
	unsigned int turn, i;

	ring->head = U32_MAX - 41;
	ring->tail = ring->head;
	for (turn = 0; turn < 64; turn++) {
		while (sent - received <= RING_SIZE && send(ring, 0, sent))
			sent++;
		KUNIT_ASSERT_EQ(test, sent - received, RING_SIZE);
		for (i = 0; i <= turn % RING_SIZE; i++) {
			KUNIT_ASSERT_TRUE(test, is_message(shmgc_ring_peek(ring), 0, received++));
			shmgc_ring_consume(ring);
		}
	}
	KUNIT_EXPECT_LT(test, ring->tail, sent);
}

struct sender {
	struct shmgc_ring *ring;
	struct task_struct *task;
	u8 id;
	u64 received;
};

static int keep_sending(void *data)
{
	struct sender *sender = data;
	u64 number = 0;

	while (number < MESSAGES_EACH && !kthread_should_stop()) {
		if (send(sender->ring, sender->id, number))
			number++;
		else
			usleep_range(20, 100);
	}
	return 0;
}

static void many_senders_lose_nothing(struct kunit *test)
{
	unsigned long deadline = jiffies + 60 * HZ;
	struct shmgc_ring *ring = test->priv;
	const struct shmgc_message *message;
	struct sender senders[SENDERS];
	int started, left;

	for (started = 0; started < SENDERS; started++) {
		struct sender *sender = &senders[started];

		*sender = (struct sender){ .ring = ring, .id = started };
		sender->task = kthread_create(keep_sending, sender, "shmgc-sender/%d", started);
		if (IS_ERR(sender->task))
			break;
		wake_up_process(get_task_struct(sender->task));
	}

	for (left = started * MESSAGES_EACH; left && time_before(jiffies, deadline);) {
		u8 from;

		message = shmgc_ring_peek(ring);
		if (!message) {
			usleep_range(20, 100);
			continue;
		}
		from = message->envelope.from;
		if (from >= started || !is_message(message, from, senders[from].received++))
			break;
		shmgc_ring_consume(ring);
		left--;
	}

	KUNIT_EXPECT_EQ(test, started, SENDERS);
	KUNIT_EXPECT_EQ(test, left, 0);
	while (started--)
		kthread_stop_put(senders[started].task);
	KUNIT_EXPECT_NULL(test, shmgc_ring_peek(ring));
}

static struct kunit_case ring_cases[] = { KUNIT_CASE(sizes_are_powers_of_two),
					  KUNIT_CASE(a_full_ring_refuses_and_keeps_all),
					  KUNIT_CASE(slots_and_counters_wrap),
					  KUNIT_CASE_SLOW(many_senders_lose_nothing),
					  {} };

static struct kunit_suite ring_suite = {
	.name = "shmgc_ring",
	.init = ring_init,
	.exit = ring_exit,
	.test_cases = ring_cases,
};

kunit_test_suite(ring_suite);
