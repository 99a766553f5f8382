// SPDX-License-Identifier: MIT
/* Tickets. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "lib/parcel.h"
#include "lib/system.h"

#define SIZE 1000
#define HOUR_MS 3600000

static struct shmgc_ticket issue(shmgc_heap *heap, unsigned int flags, uint32_t linger_ms)
{
	shmgc_handle handle = new_parcel(heap, SIZE, 1);
	struct shmgc_ticket ticket;

	SHMGC_SCOPE(t, heap);

	CHECK(!shmgc_ticket_issue(MUST(t), shmgc_handle_get(t, handle), flags, linger_ms, &ticket));
	CHECK(!shmgc_drop(heap, handle));
	return ticket;
}

static shmgc_heap *redeem(const struct shmgc_ticket *ticket, unsigned int flags)
{
	shmgc_handle handle;
	shmgc_heap *heap = MUST(shmgc_ticket_redeem(ticket, flags, &handle));

	check_parcel(heap, handle, SIZE, 1);
	CHECK(!shmgc_drop(heap, handle));
	return heap;
}

static void check_stale(const struct shmgc_ticket *ticket)
{
	CHECK_ERRNO(!shmgc_ticket_redeem(ticket, 0, &(shmgc_handle){ 0 }), ESTALE);
}

/* A ticket that is all that keeps its heap. */
static struct shmgc_ticket issue_and_close(unsigned int flags, uint32_t linger_ms)
{
	shmgc_heap *heap = new_heap(16 * MIB);
	struct shmgc_ticket ticket = issue(heap, flags, linger_ms);

	shmgc_close(heap);
	return ticket;
}

static void work_once(void)
{
	shmgc_heap *heap = new_heap(16 * MIB);
	struct shmgc_ticket ticket = issue(heap, 0, 0), revoked = issue(heap, 0, 0);

	churn(heap);
	CHECK_EQ(stats_of(heap).tickets, 2);
	CHECK_EQ(redeem(&ticket, 0), heap);
	check_stale(&ticket);
	CHECK_ERRNO(shmgc_ticket_revoke(heap, &ticket), ESTALE);
	CHECK(!shmgc_ticket_revoke(heap, &revoked));
	check_stale(&revoked);
	CHECK_EQ(stats_of(heap).tickets, 0);
	CHECK_EQ(live_bytes(heap), 0);
	shmgc_close(heap);
	shmgc_close(heap);
	await_no_heaps();
}

static void carry_any_reference_but_null(void)
{
	shmgc_heap *heap = new_heap(MIB);

	SHMGC_SCOPE(t, heap);
	struct shmgc_ticket ticket;
	shmgc_handle handle;

	CHECK(!shmgc_ticket_issue(t, SHMGC_TRUE, 0, 0, &ticket));
	CHECK_EQ(shmgc_ticket_redeem(&ticket, 0, &handle), heap);
	CHECK_EQ(shmgc_handle_value(t, handle), SHMGC_TRUE);
	CHECK_ERRNO(shmgc_ticket_issue(t, &ticket, 0, 0, &ticket), EFAULT);
	CHECK_ERRNO(shmgc_ticket_issue(t, NULL, 0, 0, &ticket), EINVAL);
	CHECK_ERRNO(shmgc_ticket_issue(t, shmgc_string(t, "\xff"), 0, 0, &ticket), EILSEQ);
}

static void check_forgeries(const struct shmgc_ticket *ticket)
{
	for (size_t bit = 0; bit < 8 * sizeof(*ticket); bit++) {
		struct shmgc_ticket forged = *ticket;

		((unsigned char *)&forged)[bit / 8] ^= 1 << bit % 8;
		check_stale(&forged);
	}
	check_stale(&(struct shmgc_ticket){ .heap = ticket->heap });
}

static void cannot_be_forged(void)
{
	shmgc_heap *heap = new_heap(16 * MIB);
	struct shmgc_ticket ticket = issue(heap, 0, HOUR_MS);

	check_forgeries(&ticket);
	shmgc_close(heap);
	check_forgeries(&ticket);
	shmgc_close(redeem(&ticket, 0));
	await_no_heaps();
}

static void have_a_text_form(void)
{
	struct shmgc_ticket ticket = { 0x1ab, { 0x01, 0xf0, [15] = 0xff } }, parsed;
	char text[SHMGC_TICKET_TEXT_SIZE + 1] = {};

	shmgc_ticket_format(&ticket, text);
	CHECK(!strcmp(text, "shmgc-00000000000001ab01f000000000000000000000000000ff"));
	CHECK(!shmgc_ticket_parse(text, &parsed) && !memcmp(&parsed, &ticket, sizeof(ticket)));
	for (size_t i = 0; i < SHMGC_TICKET_TEXT_SIZE; i++) {
		char kept = text[i];

		text[i] = 'x';
		CHECK_ERRNO(shmgc_ticket_parse(text, &parsed), EINVAL);
		text[i] = kept ? '\0' : '0';
		CHECK_ERRNO(shmgc_ticket_parse(text, &parsed), EINVAL);
		text[i] = kept;
	}
}

static void redeem_as_stranger(void *ticket)
{
	become(BOB);
	CHECK_ERRNO(!shmgc_open_id(((struct shmgc_ticket *)ticket)->heap, 0), ENOENT);
	CHECK(!shmgc_is_read_only(redeem(ticket, 0)));
}

static void issue_and_die(void *ticket)
{
	*(struct shmgc_ticket *)ticket = issue(new_heap(16 * MIB), 0, HOUR_MS);
	raise(SIGKILL);
}

static void outlast_a_killed_issuer(void)
{
	struct shmgc_ticket *ticket = shared_memory(sizeof(*ticket));

	join_killed(spawn(issue_and_die, ticket), SIGKILL);
	join(spawn(redeem_as_stranger, ticket));
	check_stale(ticket);
	await_no_heaps();
}

static void give_at_most_the_issuers_rights(void)
{
	struct shmgc_ticket ticket = issue_and_close(SHMGC_READ_ONLY, HOUR_MS);
	shmgc_heap *heap = redeem(&ticket, 0);
	shmgc_thread *t = MUST(shmgc_enter(heap));

	CHECK(shmgc_is_read_only(heap));
	CHECK(!shmgc_ticket_issue(t, SHMGC_NULL, 0, HOUR_MS, &ticket));
	shmgc_leave(t);
	shmgc_close(heap);
	CHECK(shmgc_is_read_only(MUST(shmgc_ticket_redeem(&ticket, 0, &(shmgc_handle){ 0 }))));

	ticket = issue_and_close(0, HOUR_MS);
	CHECK(shmgc_is_read_only(redeem(&ticket, SHMGC_READ_ONLY)));
}

static void open_the_heap_once(void)
{
	struct shmgc_ticket ticket = issue_and_close(0, HOUR_MS);
	struct shmgc_ioc_ticket request = { .ticket = ticket };
	int device = open(SHMGC_DEVICE, O_RDWR);
	int fd = ioctl(device, SHMGC_IOC_TICKET_OPEN, &request);

	CHECK(fd >= 0);
	CHECK_ERRNO(ioctl(device, SHMGC_IOC_TICKET_OPEN, &request) < 0, ESTALE);
	check_stale(&ticket);
	CHECK(shmgc_open_fd(fd, 0));
	check_stale(&ticket);
	redeem(&request.ticket, 0);
}

#define RIVALS 4

struct race {
	struct shmgc_ticket ticket;
	int winners;
};

static struct race *race;

static void try_to_redeem(void *unused __attribute__((unused)))
{
	if (shmgc_ticket_redeem(&race->ticket, 0, &(shmgc_handle){ 0 }))
		__atomic_fetch_add(&race->winners, 1, __ATOMIC_RELAXED);
	else
		CHECK_EQ(errno, ESTALE);
}

static void have_one_winner(void)
{
	pid_t rivals[RIVALS];

	race = shared_memory(sizeof(*race));
	for (unsigned int round = 1; round <= repeats(4, 400); round++) {
		shmgc_heap *heap = new_heap(MIB);

		race->ticket = issue(heap, 0, HOUR_MS);
		for (int i = 0; i < RIVALS; i++) {
			/* Some rivals inherit the attachment. */
			if (i == (int)round % RIVALS)
				shmgc_close(heap);
			rivals[i] = spawn(try_to_redeem, NULL);
		}
		for (int i = 0; i < RIVALS; i++)
			join(rivals[i]);
		CHECK_EQ(race->winners, round);
	}
	await_no_heaps();
}

static void expire_in_order_and_leak_nothing(void)
{
	shmgc_heap *heap = new_heap(16 * MIB);
	shmgc_heap *admin = MUST(shmgc_open_id(shmgc_heap_id(heap), SHMGC_NO_ATTACH));
	struct shmgc_ticket late = issue(heap, 0, HOUR_MS), soon = issue(heap, 0, 200);
	uint64_t closed;

	for (int i = 0; i < 100; i++)
		issue(heap, 0, i);
	sleep_ms(250);
	CHECK_EQ(stats_of(admin).tickets, 102);
	closed = now_ns();
	shmgc_close(heap);
	WAIT_UNTIL(stats_of(admin).tickets == 1);
	CHECK_OP(now_ns() - closed, >=, 200000000);
	check_stale(&soon);
	CHECK_OP(live_bytes(admin), <, 2 * SIZE);
	shmgc_close(admin);
	shmgc_close(redeem(&late, 0));

	soon = issue_and_close(0, 50);
	await_no_heaps();
	check_stale(&soon);
}

static void obey_the_modules_limit(void)
{
	struct shmgc_ticket before = issue_and_close(0, HOUR_MS), after;

	set_parameter("ticket_linger_max_ms", 0);
	check_stale(&before);
	after = issue_and_close(0, HOUR_MS);
	check_stale(&after);
	await_no_heaps();
}

static void end_with_a_reset(void)
{
	shmgc_heap *heap = new_heap(16 * MIB);
	struct shmgc_ticket ticket = issue(heap, 0, HOUR_MS);

	CHECK(!shmgc_reset(heap));
	CHECK_EQ(stats_of(heap).tickets, 0);
	shmgc_close(heap);
	check_stale(&ticket);
	await_no_heaps();
}

static void never_give_more_than_was_asked(void)
{
	shmgc_heap *heap = new_heap(16 * MIB);
	struct shmgc_ticket ticket = issue(heap, 0, HOUR_MS);

	CHECK_ERRNO(!shmgc_ticket_redeem(&ticket, SHMGC_READ_ONLY, &(shmgc_handle){ 0 }), EBUSY);
	shmgc_close(heap);
	CHECK(shmgc_is_read_only(redeem(&ticket, SHMGC_READ_ONLY)));
}

struct bequest {
	shmgc_heap *heap;
	unsigned int flags;
	uint64_t family; /* to join, unless it is 0 */
	struct shmgc_ticket ticket;
};

static void bequeath(void *context)
{
	struct bequest *bequest = context;

	CHECK(!bequest->family || !shmgc_ticket_join_family(bequest->heap, bequest->family));
	bequest->ticket = issue(bequest->heap, bequest->flags, 0);
}

/* The ticket of a child that has ended, with no linger time. */
static struct shmgc_ticket left_by_child(shmgc_heap *heap, unsigned int flags, uint64_t family)
{
	struct bequest *bequest = shared_memory(sizeof(*bequest));

	*bequest = (struct bequest){ .heap = heap, .flags = flags, .family = family };
	join(spawn(bequeath, bequest));
	WAIT_UNTIL(stats_of(heap).clients == 1);
	return bequest->ticket;
}

static void are_kept_by_other_clients(void)
{
	shmgc_heap *heap = new_heap(16 * MIB);
	struct shmgc_ticket ticket;

	CHECK(!shmgc_ticket_join_family(heap, 7));
	ticket = left_by_child(heap, SHMGC_KEPT_BY_FAMILY, 0);
	churn(heap);
	shmgc_close(redeem(&ticket, 0));
	ticket = left_by_child(heap, SHMGC_KEPT_BY_ALL, 8);
	shmgc_close(redeem(&ticket, 0));

	left_by_child(heap, SHMGC_KEPT_BY_FAMILY, 8);
	WAIT_UNTIL(stats_of(heap).tickets == 0);
	left_by_child(heap, SHMGC_KEPT_BY_FAMILY, 0);
	CHECK(!shmgc_ticket_join_family(heap, 9));
	WAIT_UNTIL(stats_of(heap).tickets == 0);

	left_by_child(heap, SHMGC_KEPT_BY_ALL, 0);
	shmgc_close(heap);
	await_no_heaps();
}

static void end_with_their_carrier(void)
{
	shmgc_heap *heap = new_heap(16 * MIB);
	struct shmgc_ticket first = left_by_child(heap, SHMGC_KEPT_BY_ALL, 0);
	struct shmgc_ticket second = issue(heap, 0, HOUR_MS);
	struct shmgc_ticket reading = issue(heap, SHMGC_READ_ONLY, HOUR_MS);

	CHECK(!shmgc_ticket_bind(heap, &first, 1) && !shmgc_ticket_bind(heap, &second, 2));
	CHECK_ERRNO(shmgc_ticket_end_carrier(heap, 0), EINVAL);
	CHECK(!shmgc_ticket_end_carrier(heap, 1));
	check_stale(&first);
	CHECK_ERRNO(shmgc_ticket_bind(heap, &first, 1), ESTALE);

	/* A reader cannot end a writer's ticket by guessing its carrier. */
	shmgc_close(heap);
	heap = redeem(&reading, 0);
	CHECK(shmgc_is_read_only(heap) && !shmgc_ticket_end_carrier(heap, 2));
	redeem(&second, 0);
}

static const struct test_case cases[] = {
	TEST(work_once),
	TEST(carry_any_reference_but_null),
	TEST(cannot_be_forged),
	TEST(have_a_text_form),
	MODULE_TEST(outlast_a_killed_issuer, "a second user"),
	TEST(give_at_most_the_issuers_rights),
	MODULE_TEST(open_the_heap_once, "raw ioctls"),
	TEST(have_one_winner),
	TEST(expire_in_order_and_leak_nothing),
	TEST(obey_the_modules_limit),
	TEST(end_with_a_reset),
	TEST(are_kept_by_other_clients),
	TEST(end_with_their_carrier),
	TEST(never_give_more_than_was_asked),
};

TEST_MAIN(cases)
