# SPDX-License-Identifier: MIT
#
# build/bench/NAME-KIND is programs/NAME.c for one kind of allocator: "native" is shmgc on the rig,
# "module" is shmgc on the module or the daemon, and the others are peers. A program that needs
# another library adds it to LDLIBS for its own targets.

BENCH := $(BUILD)/bench

.PHONY: bench
bench: ## run the benchmarks; WORKLOADS='a b' picks some, and QUICK=1 makes them small
	$(Q)tests/bench/run $(if $(QUICK),--quick) $(WORKLOADS)

# bench_kind KIND, ALLOCATOR, PREREQUISITES, LINK OPTIONS
define bench_kind
$(BENCH)/obj/%-$(1).o: tests/bench/programs/%.c
	$$(call say,CC)
	$$(Q)$$(CC) $$(CPPFLAGS) $$(CFLAGS) -Wno-unused-parameter \
		-DALLOCATOR='"../allocators/$(2).h"' -c -o $$@ $$<

$(BENCH)/%-$(1): $(BENCH)/obj/%-$(1).o $(3)
	$$(call say,LD)
	$$(Q)$$(CC) $$(LDFLAGS) -o $$@ $$(filter %.o %.a,$$^) $(4) $$(LDLIBS)
endef
$(eval $(call bench_kind,native,shmgc,$(BUILD)/host/opt/libshmgc.a,$$(LIBSHMGC_LIBS)))
$(eval $(call bench_kind,module,shmgc,$(LIBSHMGC_SO),$$(LIBSHMGC_LINK)))
$(eval $(call bench_kind,boehm,boehm,,-lgc -pthread))
$(eval $(call bench_kind,bump,bump,,))
$(eval $(call bench_kind,glibc,glibc,,))
$(eval $(call bench_kind,mimalloc,mimalloc,,-lmimalloc))
$(eval $(call bench_kind,boost,boost,$(BENCH)/boost.o,-lstdc++ -pthread))

$(BENCH)/boost.o: tests/bench/allocators/boost.cc
	$(call say,CXX)
	$(Q)$(CXX) $(CPPFLAGS) $(CXXFLAGS) -DNDEBUG -c -o $@ $<

$(BENCH)/java/Bench.class: tests/bench/java/Bench.java
	$(call say,JAVAC)
	$(Q)javac -Xlint:all -d $(@D) $<

# The tests only keep our side compiling.
test-programs: $(patsubst %,$(BENCH)/%-module,trees cycle young section footprint handoff crowd \
	rewire shuffle shift counter writers hits)
test-programs: $(BENCH)/image-module

$(BENCH)/hits-native $(BENCH)/hits-module: LDLIBS += -lm
$(BENCH)/map-native $(BENCH)/map-module: LDLIBS += -llmdb

# The floor keeps its recursion as calls, as it is with every real allocator.
$(BENCH)/obj/%-bump.o: override CFLAGS += --param max-inline-recursive-depth=0
