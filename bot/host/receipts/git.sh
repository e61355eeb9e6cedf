# Comes first on an agent's PATH, so that the programs which install hooks, such as Git LFS and
# pre-commit, are told of the repository's own folder of hooks and not of ours. It also brings
# our settings back where an agent gives its commands only a few variables.
# The host defines `folder`, `step_in` and `step_aside` before this text.

step_aside
case $1 in config | lfs | rev-parse) ;; *) step_in ;; esac

path=:$PATH: ours=:$folder/bin:
while [ "${path#*"$ours"}" != "$path" ]; do path=${path%%"$ours"*}:${path#*"$ours"}; done
path=${path#:}
PATH=${path%:}
exec git "$@"
