# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Completion for shmgc(1). Commands and options come from its --help.

# Offers the input's lines that start with $1. Others choose the names, so none is expanded.
_shmgc_offer() {
	local line

	while IFS= read -r line; do
		printf -v line %q "$line"
		[[ $line != "$1"* ]] || COMPREPLY+=("$line")
	done
}

_shmgc() {
	local shmgc=${COMP_WORDS[0]} command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]}
	local usage option='' operands=() i

	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		_shmgc_offer "$word" < <("$shmgc" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
		return
	fi
	usage=$("$shmgc" "$command" --help 2>/dev/null) || return
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ $option ]]; then
			[[ ${COMP_WORDS[i]} == = ]] || option=
		elif [[ ${COMP_WORDS[i]} != --* ]]; then
			operands+=("${COMP_WORDS[i]}")
		elif [[ $usage == *" ${COMP_WORDS[i]}="* ]]; then
			option=${COMP_WORDS[i]}
		fi
	done
	[[ $word != = ]] || word=

	case $option:$word:$command:${#operands[@]} in
	--owner:*) _shmgc_offer "$word" < <(compgen -u) ;;
	--group:*) _shmgc_offer "$word" < <(compgen -g) ;;
	--key-kind:*) _shmgc_offer "$word" <<<$'string\ninteger\nbytes' ;;
	--auto-evict:* | --young-enabled:*) _shmgc_offer "$word" <<<$'yes\nno' ;;
	:-*) _shmgc_offer "$word" < <(sed -n 's/^  \(-?,\|   \) \(--[a-z-]*\).*/\2/p' <<<"$usage") ;;
	--* | *:create:* | *:ls:* | *:doctor:*) ;;
	*:run:0) _shmgc_offer "$word" < <(compgen -c) ;;
	*:run:* | *:restore:0 | *:save:1) compopt -o default ;;
	*:0 | *:rm:* | *:top:* | *:metrics:*)
		_shmgc_offer "$word" < <("$shmgc" ls --names 2>/dev/null)
		;;
	*:get:1 | *:load:1 | *:watch:1 | *:keys:1 | *:put:1 | *:incr:1 | *:del:1)
		_shmgc_offer "$word" < <("$shmgc" roots --names -- "${operands[0]}" 2>/dev/null)
		;;
	*:load:2) compopt -o default ;;
	esac
}

complete -F _shmgc shmgc
