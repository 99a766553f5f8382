// SPDX-License-Identifier: MIT
/*
 * A gateway publishes a table of 50,000 routes to read-only workers that wait in
 * epoll. Early on, one worker stops inside a section and another is killed. The
 * gateway takes no notice, and prints the heap's size as it goes.
 *
 * usage: gateway [CHANGES [PER-SECOND]]    (default 3000 and 50; 0 a second is no limit)
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <shmgc.h>

#define ROUTES 50000
#define WORKERS 4
#define STOPPED_WORKER 0
#define KILLED_WORKER 1
#define REPORTS 20

static shmgc_heap *heap;
static shmgc_root *root; /* holds a snapshot of the table */
static shmgc_handle table; /* a map from a path to the number of its last change */

static void require(bool succeeded, const char *why)
{
	if (succeeded)
		return;
	fprintf(stderr, "gateway: %s\n", why ?: shmgc_error());
	exit(1);
}

/* Change number @change goes to this route. The first ROUTES changes fill the table. */
static struct shmgc_key route_of(int64_t change, char path[32])
{
	snprintf(path, 32, "/service/%d", (int)(change % ROUTES * 7919 % ROUTES));
	return shmgc_key_string(path);
}

static int try_change(int64_t change, bool publish)
{
	SHMGC_SCOPE(t, heap);
	shmgc_value map = t ? shmgc_handle_value(t, table) : NULL;
	char path[32];

	if (!map || shmgc_map_put(t, map, route_of(change, path), shmgc_int(t, change)))
		return -1;
	if (!publish)
		return 0;
	if (shmgc_map_put(t, map, shmgc_key_string("latest"), shmgc_int(t, change)))
		return -1;
	return shmgc_root_publish(t, root, shmgc_map_snapshot(t, map));
}

static void make_change(int64_t change, bool publish)
{
	while (try_change(change, publish))
		require(errno == EAGAIN, NULL);
}

/* Returns the latest change that the worker can see, having looked up @lookups routes. */
static int64_t serve(int lookups, bool stop)
{
	SHMGC_SCOPE(t, heap);
	shmgc_value routes = t ? shmgc_root_value(t, root) : NULL;
	int64_t latest, found;
	char path[32];

	require(routes, NULL);
	require(!shmgc_as_int(t, shmgc_map_get(t, routes, shmgc_key_string("latest")), &latest),
		NULL);
	if (stop)
		raise(SIGSTOP);
	for (int64_t change = latest; change > latest - lookups; change--) {
		require(!shmgc_as_int(t, shmgc_map_get(t, routes, route_of(change, path)), &found),
			NULL);
		require(found == change, "a worker saw a torn table");
	}
	return latest;
}

static void work(int worker, int64_t last)
{
	struct epoll_event event = { .events = EPOLLIN };
	int epoll = epoll_create1(0);
	shmgc_watch *watch;
	long wakeups = 0;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	require(!shmgc_drop(heap, table) && !shmgc_make_read_only(heap), NULL);
	watch = shmgc_watch_open(root);
	require(watch, NULL);
	require(!epoll_ctl(epoll, EPOLL_CTL_ADD, shmgc_watch_fd(watch), &event), "epoll failed");

	if (worker == STOPPED_WORKER)
		printf("worker %d resumed with all routes as of change %ld\n", worker,
		       serve(ROUTES, true) - ROUTES);
	while (serve(1, false) < last) {
		if (epoll_wait(epoll, &event, 1, -1) == 1 && !shmgc_watch_read(watch, NULL))
			wakeups++;
	}
	printf("worker %d saw change %ld after %ld wake-ups\n", worker, last - ROUTES, wakeups);
	exit(0);
}

/* The size rises and falls with each full cycle, so a report gives its peak since the last one. */
static void measure(long changes, bool report)
{
	static unsigned long long peak;
	struct shmgc_heap_stats stats;

	require(!shmgc_get_stats(heap, &stats), NULL);
	if (stats.committed_bytes > peak)
		peak = stats.committed_bytes;
	if (!report)
		return;
	printf("change %ld: %llu KiB committed, %llu KiB allocated, %llu cycles around a stop\n",
	       changes, peak >> 10, stats.allocated_bytes >> 10, stats.frozen_cycles);
	peak = 0;
}

static void sleep_until(uint64_t deadline)
{
	struct timespec time = { deadline / 1000000000, deadline % 1000000000 };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static void publish(long changes, long rate, const pid_t *workers)
{
	uint64_t start = shmgc_deadline_after(0);

	for (long done = 1; done <= changes; done++) {
		if (rate)
			sleep_until(start + done * (1000000000 / rate));
		make_change(ROUTES + done, true);
		if (done == changes / REPORTS)
			kill(workers[KILLED_WORKER], SIGKILL);
		if (done % (changes / REPORTS) == 0)
			measure(done, true);
		else if (done % 100 == 0)
			measure(done, false);
	}
}

int main(int argc, char **argv)
{
	long changes = argc > 1 ? atol(argv[1]) : 3000, rate = argc > 2 ? atol(argv[2]) : 50;
	pid_t workers[WORKERS];
	int status;

	require(changes >= REPORTS && rate >= 0,
		"usage: gateway [CHANGES [PER-SECOND]], with 20 changes or more");
	setlinebuf(stdout);
	heap = shmgc_open(NULL, SHMGC_CREATE, &SHMGC_OPTIONS(.max_size = 16 << 20));
	require(heap, NULL);
	root = shmgc_root_open(heap, "routes", SHMGC_CREATE);
	table = shmgc_map_open(heap, "table", SHMGC_CREATE);
	require(root && table, NULL);
	for (int change = 1; change <= ROUTES; change++)
		make_change(change, change == ROUTES);

	for (int worker = 0; worker < WORKERS; worker++) {
		workers[worker] = fork();
		require(workers[worker] >= 0, "cannot fork");
		if (!workers[worker])
			work(worker, ROUTES + changes);
	}
	waitpid(workers[STOPPED_WORKER], NULL, WUNTRACED);
	publish(changes, rate, workers);
	kill(workers[STOPPED_WORKER], SIGCONT);

	for (int worker = 0; worker < WORKERS; worker++)
		require(waitpid(workers[worker], &status, 0) > 0 &&
				status == (worker == KILLED_WORKER ? SIGKILL : 0),
			"a worker failed");
	shmgc_close(heap);
	return 0;
}
