/* SPDX-License-Identifier: MIT */
/*
 * Marking while a thread writes, closing and sweeping: kmod/gc/trace/, kmod/gc/phases/report.c
 * and the barrier in <shmgc/object.h>, with sequentially consistent memory.
 *
 * Three objects have one slot each, and the first two share a card. The only root is a handle.
 * A cycle can come at any time; inside a section the writer is then a straggler. It promotes
 * every young object, as when it tenures, and may leave a card dirty. Nothing moves. The tracer
 * reads one slot at a time, and may spare all that a straggler can hold.
 *
 * The writer may never reach an object that has been freed, and no cycle may follow a reference
 * to one. Each WITHOUT_ macro takes away one step.
 */
#ifndef STORES
#define STORES 3
#endif
/* Each multiplies the states, so only a soak has all three together. */
#ifndef STRAGGLERS
#define STRAGGLERS 0
#endif
#ifndef SPARING
#define SPARING 0
#endif
#ifndef LEAVING_CARDS
#define LEAVING_CARDS 0
#endif

#define OBJECTS 3
#define CARD(object) ((object) / 3)
#define HANDLE 2 /* its dirty byte, after the two cards */

mtype = { FREE, YOUNG, OLD };
mtype = { MARKING, SWEEPING };

mtype state = MARKING;
mtype age[OBJECTS + 1] = OLD;
/* Object 0 stands for NULL, and its slot for the handle. */
byte slot[OBJECTS + 1];
bit dirty[3], owed[2], parked[2];
bit traced[OBJECTS + 1], stacked[OBJECTS + 1], unswept[OBJECTS + 1];
bit inside, has_run, walked, scanning, spared, is_partial;

hidden byte i;

#define DIRTY_BYTE(object) (object -> CARD(object) : HANDLE)
#define RUN has_run = parked[0] || parked[1]; spared = 0
#define CAUGHT_UP (walked && !owed[0] && !owed[1] && !stacked[1] && !stacked[2] && !stacked[3])

inline shade(target) {
	stacked[target] = stacked[target] || target && age[target] == OLD && !traced[target]
}

proctype writer() {
	byte holder, value, stores;

	do
	:: d_step { inside && value -> RUN; assert(age[value] != FREE); value = slot[value] }
	:: d_step { inside -> RUN; value = slot[0] }
	:: d_step { inside -> RUN; holder = value; value = 0 }
	:: d_step { inside && age[3] == FREE -> RUN; value = 3; age[3] = YOUNG; slot[3] = 0 }
	:: d_step {
		inside && stores < STORES ->
		assert((!holder || age[holder] != FREE) && (!value || age[value] != FREE));
		RUN;
		stores++;
		dirty[DIRTY_BYTE(holder)] = 1
	   }
	   d_step { RUN; slot[holder] = value }
	:: d_step { RUN; inside = !inside; holder = 0; value = 0 }
	od
}

proctype tracer() {
	byte object;

	do
	:: d_step { !walked -> walked = 1; shade(slot[0]) }
	:: d_step {
		SPARING && state == MARKING && inside && !spared ->
		spared = 1;
#ifndef WITHOUT_SPARING
		for (i : 1 .. OBJECTS) { traced[i] = age[i] == OLD }
		owed[0] = 1;
		owed[1] = 1
#endif
	   }
	:: atomic {
		state == MARKING && !scanning ->
		scanning = 1;
		select(object : 1 .. OBJECTS)
	   }
	   /* A step holds the gate's pass, so no cycle comes within it. The writer does. */
	   if
	   :: stacked[object] ->
		d_step { stacked[object] = 0; traced[object] = 1; shade(slot[object]) }
	   :: owed[CARD(object)] ->
		d_step { owed[CARD(object)] = 0; object = (object < 3 -> 1 : 3) }
		d_step { if :: traced[object] -> shade(slot[object]) :: else fi }
		d_step { if :: object == 1 && traced[2] -> shade(slot[2]) :: else fi }
	   :: else
	   fi;
	   d_step { scanning = 0; object = 0 }
	:: atomic {
		state == SWEEPING ->
		select(object : 1 .. OBJECTS);
		age[object] = (unswept[object] && !traced[object] -> FREE : age[object]);
		unswept[object] = 0;
		object = 0
	   }
	od
}

#ifdef WITHOUT_SKIPPING_THE_DEAD
#define SURVIVES(object) true
#else
#define SURVIVES(object) (!unswept[object] || traced[object])
#endif

#ifdef WITHOUT_PARKING_CARDS
#define PARKS_CARDS false
#else
#define PARKS_CARDS inside
#endif

#ifdef WITHOUT_KEEPING_CHUNKS
#define CLEANS_CHUNKS true
#else
#define CLEANS_CHUNKS (!inside)
#endif

#ifdef WITHOUT_WAITING_FOR_STRAGGLERS
#define IS_CLEAR true
#else
#define IS_CLEAR (!inside || spared)
#endif

#ifdef WITHOUT_CLEANING_ALL
#define MAY_CLOSE IS_CLEAR
#else
#define MAY_CLOSE (IS_CLEAR && !is_partial)
#endif

inline scan_cards(taken) {
	for (i : 0 .. 1) {
		dirty[i] = dirty[i] || parked[i] && has_run;
		parked[i] = parked[i] && !has_run
	}
	has_run = 0;
	for (i : 1 .. OBJECTS) {
		if
		:: dirty[CARD(i)] && age[i] != FREE && SURVIVES(i) && slot[i] ->
			assert(age[slot[i]] != FREE)
		:: else
		fi
	}
	for (i : 2 - taken .. 1) {
#ifndef WITHOUT_OWING_CARDS
		owed[i] = owed[i] || dirty[i] && state == MARKING;
#endif
		parked[i] = parked[i] || dirty[i] && PARKS_CARDS;
		dirty[i] = 0
	}
	is_partial = dirty[0]
}

/* Young objects are frozen while there is a straggler. */
inline promote() {
	if
	:: age[3] == YOUNG && !inside ->
		age[3] = OLD;
		traced[3] = state == MARKING;
		owed[1] = owed[1] || state == MARKING
	:: else
	fi
}

inline report_and_close() {
#ifndef WITHOUT_REPORTING_ROOTS
	if
	:: dirty[HANDLE] && state == MARKING -> shade(slot[0])
	:: else
	fi;
#endif
	dirty[HANDLE] = dirty[HANDLE] && !CLEANS_CHUNKS;
	if
	:: state == MARKING && CAUGHT_UP && MAY_CLOSE ->
		state = SWEEPING;
		for (i : 1 .. OBJECTS) { unswept[i] = age[i] == OLD }
	:: else
	fi
}

#define MAY_PAUSE (!scanning && (STRAGGLERS || !inside))

proctype coordinator() {
	do
	:: d_step { MAY_PAUSE -> scan_cards(2); promote(); report_and_close(); is_partial = 0 }
	:: d_step {
		MAY_PAUSE && LEAVING_CARDS ->
		scan_cards(1); promote(); report_and_close(); is_partial = 0
	   }
	od
}

/* The handle leads to 1, and that to 2. The third object comes next, or is free. */
init {
	atomic {
		slot[0] = 1;
		slot[1] = 2;
		if
		:: slot[2] = 3
		:: age[3] = FREE
		fi;
		run writer();
		run tracer();
		run coordinator()
	}
}
