# Stands in for every hook of a repository while an agent's git works in it. It runs the
# repository's own hook, and then adds the turn's trailers to the message of a new commit.
# The host defines `folder`, `step_in` and `step_aside` before this text.

name=${0##*/}
step_aside
theirs=$(git rev-parse --git-path "hooks/$name") || exit
case $theirs in /*) ;; *) theirs=./$theirs ;; esac

case $name in
prepare-commit-msg) [ ! -x "$theirs" ] || "$theirs" "$@" || exit ;;
commit-msg) ;;
*) [ ! -x "$theirs" ] || exec "$theirs" "$@"; exit 0 ;;
esac

message=$1 source=$2 reused=$3

has_editor() { [ "$GIT_EDITOR" != : ]; }

has_text() {
    if has_editor; then
        sed '/^. -* >8 -*$/,$d' "$message" | git stripspace --strip-comments | grep -q .
    else
        grep -q '[^[:space:]]' "$message"
    fi
}

# Whether git is making an existing commit again, in a cherry-pick or a rebase.
is_replayed() {
    state=$(git rev-parse --git-dir)
    [ -e "$state/CHERRY_PICK_HEAD" ] && return
    [ -d "$state/rebase-merge" ] || [ -d "$state/rebase-apply" ] || return
    ! was_given commit || was_given -F || [ "$source" = merge ]
}

# Git does not tell a hook of `--amend` if the message is new, so its command line is read.
was_given() {
    { tr '\0' '\n' <"/proc/$PPID/cmdline" || ps -o args= -p "$PPID" | tr ' ' '\n'; } 2>/dev/null |
        grep -qxE -e "$1"
}

add() {
    [ -z "$(tail -c 1 "$message")" ] || echo >>"$message"
    trailers=$1
    # Without an editor, a line that starts with # is part of the message.
    if has_editor; then set --; else set -- -c "core.commentChar=$(printf '\001')"; fi
    set -- "$@" interpret-trailers --in-place --no-divider
    set -- "$@" --where end --if-missing add --if-exists addIfDifferent
    while read -r trailer; do
        [ -z "$trailer" ] || set -- "$@" --trailer "$trailer"
    done <<END
$trailers
END
    git "$@" "$message"
}

stamp() {
    ours=$(cat "$folder/trailers") && has_text && ! is_replayed || return
    if was_given '--am(e|en|end)?'; then reused=HEAD; elif [ "$source" != commit ]; then reused=; fi
    if [ -n "$reused" ]; then
        earlier=$(git cat-file commit "$reused" | grep -E '^Crewline-(Turn|Agent): ')
        [ -n "$earlier" ] || return # It is a person's commit, and stays theirs.
        git diff-index --cached --quiet HEAD -- && ours= # Only its message changes.
    fi
    add "$earlier
$ours"
}

earlier=
if [ "$name" = prepare-commit-msg ]; then
    stamp
else
    ! has_editor || stamp # The editor may have replaced the whole message.
    [ ! -x "$theirs" ] || exec "$theirs" "$@"
fi
exit 0
