#compdef omis
# `omis --complete` knows the words; where it gives none, zsh completes a file.

local -a found
found=(${(f)"$(${(Q)words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
if (( $#found )); then
	compadd -a found
else
	_files
fi
