/* SPDX-License-Identifier: MIT */
/*
 * Marking while a thread writes, closing and sweeping: kmod/gc/trace/, kmod/gc/phases/report.c
 * and the barrier in <shmgc/object.h>, with sequentially consistent memory.
 *
 * Three objects have one slot each, and the first two share a card. The only root is a handle.
 * A cycle can come at any time; inside a section the writer is then a straggler. It promotes
 * every young object, and nothing moves. The tracer reads one slot at a time.
 *
 * The writer may never reach an object that has been freed, and no cycle may follow a reference
 * to one. Each WITHOUT_ macro takes away one step.
 */
#ifndef STORES
#define STORES 3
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
bit dirty[3], owed[2];
bit traced[OBJECTS + 1], stacked[OBJECTS + 1], unswept[OBJECTS + 1];
bit inside, walked, scanning;

hidden byte i;

#define DIRTY_BYTE(object) (object -> CARD(object) : HANDLE)
#define CAUGHT_UP (walked && !owed[0] && !owed[1] && !stacked[1] && !stacked[2] && !stacked[3])

inline shade(target) {
	stacked[target] = stacked[target] || target && age[target] == OLD && !traced[target]
}

proctype writer() {
	byte holder, value, stores;

	do
	:: d_step { inside && value -> assert(age[value] != FREE); value = slot[value] }
	:: d_step { inside -> value = slot[0] }
	:: d_step { inside -> holder = value; value = 0 }
	:: d_step { inside && age[3] == FREE -> value = 3; age[3] = YOUNG; slot[3] = 0 }
	:: d_step {
		inside && stores < STORES ->
		assert((!holder || age[holder] != FREE) && (!value || age[value] != FREE));
		stores++;
		dirty[DIRTY_BYTE(holder)] = 1
	   }
	   slot[holder] = value
	:: d_step { inside = !inside; holder = 0; value = 0 }
	od
}

proctype tracer() {
	byte object;

	do
	:: d_step { !walked -> walked = 1; shade(slot[0]) }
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

#ifdef WITHOUT_KEEPING_CARDS
#define CLEANS_CARDS true
#else
#define CLEANS_CARDS (!inside)
#endif

#ifdef WITHOUT_KEEPING_CHUNKS
#define CLEANS_CHUNKS true
#else
#define CLEANS_CHUNKS (!inside)
#endif

#ifdef WITHOUT_WAITING_FOR_STRAGGLERS
#define MAY_CLOSE true
#else
#define MAY_CLOSE !inside
#endif

inline scan_cards() {
	for (i : 1 .. OBJECTS) {
		if
		:: dirty[CARD(i)] && age[i] != FREE && SURVIVES(i) && slot[i] ->
			assert(age[slot[i]] != FREE)
		:: else
		fi
	}
	for (i : 0 .. 1) {
#ifndef WITHOUT_OWING_CARDS
		owed[i] = owed[i] || dirty[i] && CLEANS_CARDS && state == MARKING;
#endif
		dirty[i] = dirty[i] && !CLEANS_CARDS
	}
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

proctype coordinator() {
	do
	:: d_step { !scanning -> scan_cards(); promote(); report_and_close() }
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
