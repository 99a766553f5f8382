/* SPDX-License-Identifier: MIT */
/*
 * Stopping, revoking and thawing: kmod/gc/mutator/safepoint.c, kmod/host/view.c and
 * <shmgc/section.h>, with sequentially consistent memory and an atomic observe().
 *
 * A thread can lose its CPU between any two of its steps, for any time. The coordinator
 * makes ATTEMPTS attempts and may give each up at any time. Regions are reduced to their
 * dates of birth: a cycle moves all that are younger than its horizon.
 *
 * No thread may touch an object during a pause, or through a pointer that a cycle has made
 * stale, or stay revoked. Each WITHOUT_ macro takes away one step.
 */
#ifndef THREADS
#define THREADS 1
#endif
#ifndef SECTIONS
#define SECTIONS 2
#endif
#ifndef ATTEMPTS
#define ATTEMPTS 4
#endif

mtype = { IDLE, STOPPING, PAUSED };

mtype phase = IDLE;
bit collecting;
byte clock = 1, newest_region = 1;

/* Each thread is a client of its own. Its slot, its mappings and its task: */
bit inside[THREADS], poll[THREADS];
byte sequence[THREADS];
bit mapped[THREADS] = 1, revoked[THREADS];
bit on_cpu[THREADS];
bit has_switched[THREADS]; /* since the count of its switches was recorded */

/* struct shmgc_section; @seen is the sequence number, or 0 */
byte seen[THREADS], horizon[THREADS];

/* The youngest region that the thread points into, and whether a cycle has moved that. */
byte holds[THREADS];
bit stale[THREADS];

hidden byte i, newest_horizon;

/* Any access to a mapping faults if need be, and the fault waits while it is revoked. */
#ifdef WITHOUT_HOLDING_FAULTS
#define CAN_ACCESS on_cpu[me]
#else
#define CAN_ACCESS (on_cpu[me] && (mapped[me] || !revoked[me]))
#endif
#define ACCESS(step) d_step { CAN_ACCESS -> mapped[me] = 1; step }

/* shmgc_thread_in_section() */
inline look_at(thread) {
	if
	:: !inside[thread] || seen[thread] != sequence[thread] ->
		seen[thread] = (inside[thread] -> sequence[thread] : 0);
		horizon[thread] = 0
	:: else
	fi
}

inline use_heap() {
	assert(!collecting && !stale[me]);
	holds[me] = newest_region
}

active [THREADS] proctype thread() {
	byte me = _pid, sections;
	bit polled;

	do
	:: sections < SECTIONS ->
		ACCESS(inside[me] = 1; sequence[me]++);
#ifndef WITHOUT_POLLING
		ACCESS(polled = poll[me]);
#endif
		if
		:: polled ->
			ACCESS(inside[me] = 0; polled = 0);
			/* SHMGC_IOC_SYNC; this uses up a section, so that the model ends. */
			d_step { on_cpu[me] && phase == IDLE -> look_at(me); poll[me] = 0 }
		:: else ->
			ACCESS(use_heap());
			ACCESS(use_heap());
			ACCESS(inside[me] = 0; holds[me] = 0; stale[me] = 0)
		fi;
		sections++
	:: else -> break
	od
}

/* A thread whose fault can never end stays off its CPU, so that Spin sees a deadlock. */
active [THREADS] proctype scheduler() {
	byte me = _pid - THREADS;

end:	do
	:: d_step { on_cpu[me] -> on_cpu[me] = 0; has_switched[me] = 1 }
	:: d_step { !on_cpu[me] && (mapped[me] || !revoked[me] || phase != IDLE) -> on_cpu[me] = 1 }
	od
}

#ifdef WITHOUT_COUNTING_SWITCHES
#define HAS_NOT_RUN(thread) (horizon[thread] && !on_cpu[thread])
#elif defined(WITHOUT_ON_CPU)
#define HAS_NOT_RUN(thread) (horizon[thread] && !has_switched[thread])
#else
#define HAS_NOT_RUN(thread) (horizon[thread] && !on_cpu[thread] && !has_switched[thread])
#endif

/* The coordinator looks at one thread at a time, and the others run on meanwhile. */
#define for_each_thread for (t : 0 .. THREADS - 1)

inline restore_all() {
#ifndef WITHOUT_RESTORING
	for_each_thread { revoked[t] = 0 }
#else
	skip
#endif
}

/* give_up() and note_straggler() */
inline give_up() {
	clock++;
	for_each_thread {
		d_step { look_at(t) }
		d_step {
			if
			:: seen[t] && !HAS_NOT_RUN(t) ->
#ifdef WITHOUT_MOVING_THE_HORIZON
				horizon[t] = (horizon[t] -> horizon[t] : clock);
#else
				horizon[t] = (on_cpu[t] -> 0 : clock);
#endif
				has_switched[t] = 0
			:: else
			fi
		}
	}
}

/* close_gate(); sets @obstacle if it has to open the gate again */
inline close_gate() {
	phase = PAUSED;
#ifndef WITHOUT_REVOKING
	for_each_thread {
		if
		:: seen[t] ->
			revoked[t] = 1;
			mapped[t] = 0
		:: seen[t] -> obstacle = 1 /* a fault holds the lock */
		:: else
		fi
	}
#endif
#ifndef WITHOUT_LOOKING_AGAIN
	for_each_thread { obstacle = obstacle || seen[t] && !HAS_NOT_RUN(t) }
#endif
	skip
}

inline collect() {
	d_step {
		collecting = 1;
		newest_horizon = 0;
#ifndef WITHOUT_FREEZING
		for (i : 0 .. THREADS - 1) {
			newest_horizon = (horizon[i] > newest_horizon -> horizon[i] : newest_horizon)
		}
#endif
		for (i : 0 .. THREADS - 1) {
			stale[i] = stale[i] || holds[i] > newest_horizon
		}
		skip
	}
	collecting = 0
}

active proctype coordinator() {
	byte attempts, t;
	bit obstacle;

	do
	:: attempts < ATTEMPTS ->
		/* Others have allocated since the last attempt. The lock keeps that out of one. */
		d_step { clock++; newest_region = clock; attempts++; phase = STOPPING }
		for_each_thread { poll[t] = 1 }
		do
		:: obstacle = 0;
			for_each_thread {
				d_step { look_at(t) }
				obstacle = obstacle || seen[t] && !HAS_NOT_RUN(t)
			}
			if
			:: !obstacle -> close_gate()
			:: else
			fi;
			if
			:: !obstacle ->
				collect();
				restore_all();
				break
			:: else ->
				restore_all();
				phase = STOPPING
			fi;
			if
			:: give_up(); break
			:: skip
			fi
		od;
		/* shmgc_safepoint_end(). A straggler's poll stays set, so that it reports back. */
		phase = IDLE;
		for_each_thread { poll[t] = seen[t] != 0 }
	:: else -> break
	od
}
