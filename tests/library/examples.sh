#!/bin/sh
# SPDX-License-Identifier: MIT
#
# The examples print what they should.
. tests/tap.sh

check "raw sums its list" [ "$(build/examples/raw)" = 500500 ]
check "stack starts a stack" [ "$(build/examples/stack)" = 42 ]
check "the stack outlives the program" [ "$(build/examples/stack 7)" = '7 42' ]
check "stack passes the checking mode" [ "$(SHMGC_DEBUG=stress build/examples/stack 1)" = '1 7 42' ]
check "the design's example runs, and removes the heap" build/tests/design-example
finish
