/* SPDX-License-Identifier: MIT */
/*
 * Moving an old object in a young cycle: kmod/gc/trace/evacuate.c and kmod/gc/phases/report.c.
 *
 * The object lies in a candidate. Two slots, each on a card of its own, a handle and a pin can
 * lead to it. The second slot's holder can die, and its place be used for a number that looks like
 * the object's address. The writer can be stopped anywhere in a section.
 *
 * After the move nothing may lead to the old address, no number may have changed, and the object
 * must not have been pinned. Each WITHOUT_ macro takes away one step.
 */
#define OLD 1
#define NEW 2
#define HANDLE 2 /* after the two slots */

byte word[3], pointer;
bit dirty[3], owed[2] = 1, remembered[2];
bit is_number, inside, pinned, pin_is_new, is_candidate = 1, moved;

hidden byte i;

#define IS_SLOT(index) (index != 1 || !is_number)
#ifdef WITHOUT_CHECKING_HOLDERS
#define REWRITES(index) true
#else
#define REWRITES(index) IS_SLOT(index)
#endif
#ifdef WITHOUT_CATCHING_UP
#define CAUGHT_UP true
#else
#define CAUGHT_UP (!owed[0] && !owed[1])
#endif
#ifdef WITHOUT_WAITING_FOR_STRAGGLERS
#define FROZEN false
#else
#define FROZEN inside
#endif
#ifdef WITHOUT_KEEPING_PINS
#define STAYS false
#else
#define STAYS pin_is_new
#endif

proctype writer() {
	byte index;

end:	do
	:: d_step { !moved -> inside = !inside; pointer = 0 }
	:: atomic {
		!moved && inside ->
		select(index : 0 .. 2);
		pointer = (IS_SLOT(index) -> word[index] : 0);
		index = 0
	   }
	:: atomic { !moved && inside -> select(index : 0 .. 2); dirty[index] = 1 }
	   d_step { word[index] = (IS_SLOT(index) -> pointer : word[index]); index = 0 }
	:: d_step { !moved && pointer && !pinned -> pinned = 1; pin_is_new = 1 }
	:: d_step { !moved && !inside -> is_number = 1; word[1] = OLD }
	od
}

proctype tracer() {
end:	do
	:: d_step { owed[0] -> owed[0] = 0; remembered[0] = remembered[0] || word[0] }
	:: d_step { owed[1] -> owed[1] = 0; remembered[1] = remembered[1] || word[1] && !is_number }
	od
}

inline move() {
	for (i : 0 .. 2) {
		if
		:: word[i] && REWRITES(i) && (dirty[i] || i != HANDLE && remembered[i]) -> word[i] = NEW
		:: else
		fi;
		assert((word[i] == OLD) == !IS_SLOT(i))
	}
	assert(!pointer && !pinned);
	moved = 1
}

/* A straggler's cards and chunks stay dirty, or are parked and come back. */
inline report() {
	for (i : 0 .. 1) {
#ifndef WITHOUT_OWING_CARDS
		owed[i] = owed[i] || dirty[i];
#endif
		dirty[i] = dirty[i] && inside
	}
#ifndef WITHOUT_DROPPING_FOR_ROOTS
	is_candidate = is_candidate && !(dirty[HANDLE] && word[HANDLE]) && !pin_is_new;
#endif
	dirty[HANDLE] = dirty[HANDLE] && inside;
	pin_is_new = 0
}

proctype coordinator() {
end:	do
	:: d_step { !moved && is_candidate && CAUGHT_UP && !FROZEN && !STAYS -> move() }
	:: d_step { !moved -> report() }
	od
}

init {
	atomic {
		word[0] = OLD;
		run writer();
		run tracer();
		run coordinator()
	}
}
