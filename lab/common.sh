# SPDX-License-Identifier: MIT
# What the lab's scripts share: paths, errors and the cache.
# shellcheck shell=bash disable=SC2034
set -euo pipefail
shopt -s inherit_errexit
umask 022
PATH=$PATH:/usr/sbin:/sbin
# The lab's builds are its own, whichever make or compiler settings it was called under.
unset MAKEFLAGS MFLAGS MAKELEVEL MAKEOVERRIDES

lab=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
project=$(dirname "$lab")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/xenpmud
cross=aarch64-linux-gnu-
CACHE_DAYS=7

say() { echo "lab: $*" >&2; }
die() { say "$@"; exit 125; }

# Prints the Debian suite that ships a Xen release.
suite_of() {
    case $1 in
    4.17) echo bookworm ;;
    4.20) echo trixie ;;
    *) die "unknown Xen release \"$1\"; choose 4.17 or 4.20" ;;
    esac
}

digest() { sha256sum | cut -c1-16; }

# Digests the names and contents of files and folders, given relative to the project.
digest_files() {
    (cd "$project" && find "$@" -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum) | digest
}

# Runs a command, showing its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || die "$1 failed:"$'\n'"$(tail -n 60 <<<"$output")"
}

# Prints a folder as an initramfs.
archive() { (cd "$1" && find . | LC_ALL=C sort | cpio --quiet -o -H newc -R 0:0); }

# Deletes the entries that no run has opened for CACHE_DAYS.
prune_cache() {
    find "$cache" -maxdepth 1 -name '*.lock' -mtime "+$CACHE_DAYS" | while read -r lock; do
        flock -n "$lock" rm -rf "${lock%.lock}" "$lock" || true
    done
}

# open_entry NAME KEY...: sets $entry to a cache folder, locked until this script ends.
open_entry() {
    entry=$cache/$1-$(echo "${@:2}" | digest)
    mkdir -p "$cache"
    exec 9>"$entry.lock"
    flock 9
    [[ -d $entry ]] || prune_cache
    mkdir -p "$entry"
}

# build_once FUNCTION: fills the open entry, in which FUNCTION runs, unless that was done before.
build_once() {
    [[ ! -e $entry/complete ]] || return 0
    find "$entry" -mindepth 1 -delete
    (cd "$entry" && "$1") >&2
    touch "$entry/complete"
}
