/* SPDX-License-Identifier: MIT */
/*
 * Two tracers that pauses park, with rings of one message: kmod/gc/driver/tracer.c, and the
 * closing in kmod/gc/phases/report.c. Tracer 0 leads, and shares its collector with the coordinator.
 *
 * Marking is reduced to the batches that it causes. A pause is one question to the other
 * collector, and its answer. It owes cards to either tracer and, unless the writers are held back,
 * too many to close by its deadline.
 *
 * The trace must not close early, must close after one miss at most, and nothing may get stuck.
 * Each WITHOUT_ macro takes away one step.
 */
#define BATCHES 3
#define PAUSES 2 /* that allocation brings about */

mtype = { START, MARKED, MARK_DONE, QUESTION, ANSWER };
mtype = { RUNNING, ASKING, AWAITING, ENDING };

chan rings[4] = [1] of { mtype };
#define TRACES(collector) rings[collector]
#ifdef WITHOUT_SECOND_RING
#define CYCLES(collector) rings[collector]
#else
#define CYCLES(collector) rings[2 + collector]
#endif

mtype heap = RUNNING;
bit work[2], pending[2], awake[2];
bit to_start, wanted, caught_up, must_answer, closed;
byte in_rings, batches_left = BATCHES, pauses_left = PAUSES, misses;

#define OPEN (heap == RUNNING && !closed)
#define BUSY(tracer) (work[tracer] || pending[tracer])
#ifdef WITHOUT_COUNTING_BATCHES
#define CAUGHT_UP (!BUSY(0) && !BUSY(1))
#else
#define CAUGHT_UP (!BUSY(0) && !BUSY(1) && !in_rings)
#endif
#ifdef WITHOUT_STARTING_AGAIN
#define START_IF(condition) skip
#else
#define START_IF(condition) to_start = to_start || condition
#endif
#ifdef WITHOUT_HOLDING_WRITERS
#define HELD false
#else
#define HELD misses
#endif

proctype tracer(bit id) {
end:	do
	:: atomic {
		OPEN && awake[id] && work[id] && !pending[id] ->
		if
		:: batches_left -> batches_left--; pending[id] = 1
		:: work[id] = 0
		fi
	   }
	:: d_step {
		OPEN && awake[id] && pending[id] && nfull(TRACES(1 - id)) ->
		TRACES(1 - id) ! MARKED; in_rings++; pending[id] = 0
	   }
	:: d_step {
		OPEN && TRACES(id) ? [MARKED] ->
		TRACES(id) ? MARKED; in_rings--; work[id] = 1; awake[id] = 1
	   }
	:: d_step { TRACES(id) ? [START] -> TRACES(id) ? START; awake[id] = 1 }
	:: d_step { TRACES(id) ? [MARK_DONE] -> TRACES(id) ? MARK_DONE; awake[id] = 1 }
	:: d_step {
		id && awake[1] && (!OPEN || !BUSY(1)) && nfull(TRACES(0)) ->
#ifndef WITHOUT_REPORTING
		TRACES(0) ! MARK_DONE;
#endif
		awake[1] = 0
	   }
	:: d_step { !id && to_start && nfull(TRACES(1)) -> TRACES(1) ! START; to_start = 0 }
	:: d_step {
		!id && OPEN && awake[0] && !BUSY(0) ->
		wanted = wanted || CAUGHT_UP; START_IF(BUSY(1)); awake[0] = 0
	   }
	od
}

proctype worker() {
end:	do
	:: d_step { CYCLES(1) ? [QUESTION] -> CYCLES(1) ? QUESTION; must_answer = 1 }
	:: d_step { must_answer && nfull(CYCLES(0)) -> CYCLES(0) ! ANSWER; must_answer = 0 }
	od
}

inline end_pause() {
	if
	:: caught_up && HELD ->
		assert(!BUSY(0) && !BUSY(1) && !in_rings);
		closed = 1
	:: else ->
		misses = misses + caught_up;
		assert(misses < 2);
		if
		:: work[0] = 1
		:: work[1] = 1
		fi
	fi;
	heap = RUNNING; awake[0] = 1; START_IF(1)
}

proctype coordinator() {
	do
	:: d_step {
		OPEN && (wanted || pauses_left) ->
		pauses_left = pauses_left - !wanted;
#ifdef WITHOUT_LOOKING_IN_THE_PAUSE
		caught_up = caught_up || wanted;
#else
		caught_up = CAUGHT_UP;
#endif
		wanted = 0; heap = ASKING
	   }
	:: d_step { heap == ASKING && nfull(CYCLES(1)) -> CYCLES(1) ! QUESTION; heap = AWAITING }
	:: d_step { CYCLES(0) ? [ANSWER] -> CYCLES(0) ? ANSWER; heap = ENDING }
	:: atomic { heap == ENDING -> end_pause() }
	:: closed -> break
	od
}

init {
	atomic {
		work[0] = 1;
		awake[0] = 1;
		run tracer(0);
		run tracer(1);
		run worker();
		run coordinator()
	}
}
