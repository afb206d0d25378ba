# shellcheck shell=bash
# Completion of omis for bash. `omis --complete` knows the words; where it gives none, bash completes a file.

_omis() {
	local words=("${COMP_WORDS[@]:1:COMP_CWORD}") quote candidate joined=() i

	# bash splits words at ':' and '=', and keeps an open quote.
	for ((i = 0; i < ${#words[@]} - 1; i++)); do
		if ((i > 0)) && [[ ${words[i]} == [:=] || ${words[i - 1]} == [:=] ]]; then
			joined[-1]+=${words[i]}
		else
			joined+=("${words[i]}")
		fi
	done
	quote=${words[-1]:0:1}
	COMPREPLY=()
	[[ ${words[-1]} != [:=] && (${#words[@]} -lt 2 || ${words[-2]} != [:=]) ]] || return 0
	while IFS= read -r candidate; do
		# A JVM's name must stay one word of plain text.
		if [[ $quote == \' ]]; then
			[[ $candidate == *\'* ]] && continue
		elif [[ $quote == \" ]]; then
			[[ $candidate == *[\"\$\`\\!]* ]] && continue
		else
			printf -v candidate %q "$candidate"
		fi
		COMPREPLY+=("$candidate")
	done < <("$1" --complete "${joined[@]}" "$2" 2>/dev/null)
}

complete -o default -F _omis omis
