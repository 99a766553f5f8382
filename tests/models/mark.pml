/* SPDX-License-Identifier: MIT */
/*
 * The end of marking with bounded rings: sched/{collector,termination}.c, phases/ownership.c
 * and driver/worker.c in kmod/gc/.
 *
 * A worker's marking is reduced to the batches that it causes, BATCHES in all, for any
 * workers at any time while it has work. Following a chain on another's ownership is own work
 * here; what it adds is that the owner's steps wait, which they may do anyway. As in the
 * module, the coordinator sends and receives through worker 0.
 *
 * Marking must never end early, and must never stop short of its end. Each WITHOUT_
 * macro takes away one step.
 */
#ifndef WORKERS
#define WORKERS 3 /* at most */
#endif
#ifndef BATCHES
#define BATCHES 2
#endif
#ifndef RING_SIZE
#define RING_SIZE 1
#endif
#define OUTBOX_SIZE (3 * WORKERS + 4)
#define ALL ((1 << WORKERS) - 1)

mtype = { START, MARKED, MARK_DONE, CONFIRM, CONFIRMED };

/* id, from (in an outbox: to), sent, received, idle */
chan ring[WORKERS] = [RING_SIZE] of { mtype, byte, byte, byte, bit };
chan outbox[WORKERS] = [OUTBOX_SIZE] of { mtype, byte, byte, byte, bit };

/* struct shmgc_marking */
bit started[WORKERS], has_work[WORKERS], reported[WORKERS];
byte pending[WORKERS], sent[WORKERS], received[WORKERS];

/* struct shmgc_termination */
byte termination_idle, awaited, asked, termination_sent[WORKERS], termination_received[WORKERS];
bit spoiled;

byte batches_left = BATCHES, in_flight;
bit ended;

/* Scratch space, used only within a d_step. */
hidden byte i, total, total_received, peer, its_sent, its_received, its_idle, id;

inline post(worker, what, to, a, b, c) {
	assert(len(outbox[worker]) < OUTBOX_SIZE);
	outbox[worker] ! what, to, a, b, c
}

inline broadcast(what) {
	for (i : 0 .. WORKERS - 1) {
		post(0, what, i, 0, 0, 0)
	}
	skip
}

inline record(idle) {
	termination_sent[peer] = its_sent;
	termination_received[peer] = its_received;
	termination_idle = termination_idle & ~(1 << peer) | idle << peer;
	total = 0;
	total_received = 0;
	for (i : 0 .. WORKERS - 1) {
		total = total + termination_sent[i];
		total_received = total_received + termination_received[i]
	}
	skip
}

#ifdef WITHOUT_COUNTS
#define BALANCED (termination_idle == ALL)
#define WITHOUT_SAME_TOTAL
#else
#define BALANCED (termination_idle == ALL && total == total_received)
#endif

inline end_marking() {
	assert(in_flight == 0);
	for (i : 0 .. WORKERS - 1) {
		assert(started[i] && !has_work[i] && !pending[i])
	}
	ended = 1
}

inline open_wave() {
	if
	:: !awaited && BALANCED ->
#ifdef WITHOUT_SECOND_WAVE
		end_marking()
#else
		asked = total;
		awaited = WORKERS;
		spoiled = 0;
		broadcast(CONFIRM)
#endif
	:: else
	fi
}

#ifdef WITHOUT_SAME_TOTAL
#define UNCHANGED true
#else
#define UNCHANGED (total == asked)
#endif

inline take_answer() {
	record(its_idle);
	spoiled = spoiled | !its_idle;
	awaited--;
	if
	:: !awaited && !spoiled && BALANCED && UNCHANGED -> end_marking()
#ifndef WITHOUT_NEXT_WAVE
	:: else -> open_wave()
#else
	:: else
#endif
	fi
}

/* shmgc_worker_receive() */
inline receive() {
	ring[me] ? id, peer, its_sent, its_received, its_idle;
	if
	:: id == START ->
		started[me] = 1;
		has_work[me] = 1
	:: id == MARKED ->
		in_flight--;
		received[me]++;
		has_work[me] = 1;
#ifndef WITHOUT_REPORTING_AGAIN
		reported[me] = 0
#endif
	:: id == CONFIRM -> post(me, CONFIRMED, 0, sent[me], received[me], reported[me])
	:: id == MARK_DONE ->
		record(1);
		open_wave()
	:: id == CONFIRMED -> take_answer()
	fi
}

/* A worker's task runs only after its outbox has been drained. */
#define MARKING (started[me] && !reported[me] && len(outbox[me]) == 0)
#define HAS_ROOM(to) (len(ring[to]) < RING_SIZE)

#ifdef WITHOUT_DRAINING_WHILE_FULL
#define MAY_RECEIVE (len(ring[me]) && !pending[me])
#else
#define MAY_RECEIVE len(ring[me])
#endif

#ifdef WITHOUT_SENDING_BEFORE_REPORT
#define IS_IDLE (!has_work[me])
#else
#define IS_IDLE (!has_work[me] && !pending[me])
#endif

#define MAKE_BATCH(to) \
	d_step { \
		!ended && MARKING && has_work[me] && batches_left && to != me && \
		to < WORKERS && !(pending[me] >> to & 1) -> \
		batches_left--; \
		pending[me] = pending[me] | 1 << to \
	}

#define SEND_BATCH(to) \
	d_step { \
		!ended && MARKING && pending[me] >> to & 1 && HAS_ROOM(to % WORKERS) -> \
		ring[to % WORKERS] ! MARKED, me, 0, 0, 0; \
		pending[me] = pending[me] & ~(1 << to); \
		sent[me]++; \
		in_flight++ \
	}

#define SEND_LETTER(to) \
	d_step { \
		!ended && outbox[me] ? [_, to, _, _, _] && HAS_ROOM(to % WORKERS) -> \
		outbox[me] ? id, _, its_sent, its_received, its_idle; \
		ring[to % WORKERS] ! id, me, its_sent, its_received, its_idle \
	}

#define FOR_EACH_WORKER(step) :: step(0) :: step(1) :: step(2)

proctype collector(byte me) {
	do
	:: d_step { !ended && MAY_RECEIVE -> receive() }
	FOR_EACH_WORKER(MAKE_BATCH)
	FOR_EACH_WORKER(SEND_BATCH)
	FOR_EACH_WORKER(SEND_LETTER)
	:: d_step { !ended && MARKING && has_work[me] -> has_work[me] = 0 }
	:: d_step {
		!ended && MARKING && IS_IDLE ->
		reported[me] = 1;
		post(me, MARK_DONE, 0, sent[me], received[me], 0)
	}
	:: ended -> break
	od
}

init {
	byte worker;

	atomic {
		d_step { broadcast(START) }
		for (worker : 0 .. WORKERS - 1) {
			run collector(worker)
		}
	}
}
