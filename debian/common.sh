# SPDX-License-Identifier: MIT
# What the scripts that write the series and the packages share.
# shellcheck shell=bash source=lab/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lab/common.sh"

# Whoever builds may sign their work. The default address is one that cannot exist.
author_name=${DEBFULLNAME:-The xenpmud authors}
author_email=${DEBEMAIL:-nobody@xenpmud.invalid}
maintainer="$author_name <$author_email>"

# Dates come from the source, so that the same source gives the same bytes.
: "${SOURCE_DATE_EPOCH:=$(git -C "$project" log -1 --format=%ct 2>/dev/null || stat -c %Y "$project/Makefile")}"
export SOURCE_DATE_EPOCH

# start_package NAME VERSION: makes a source folder as dpkg's tools expect it, and enters it.
# The package's files go under $root.
start_package() {
    package=$1 version=$2
    work=$(mktemp -d --tmpdir xenpmud-deb.XXXXXX)
    trap 'rm -rf "$work"' EXIT
    root=$work/debian/$package
    cd "$work" || exit
    mkdir -p "$root/DEBIAN" "$root/usr/share/doc/$package"
    sed "/^Source:/a Maintainer: $maintainer" "$project/debian/control" >debian/control
    printf '%s (%s) unstable; urgency=medium\n\n  * Built by "make deb".\n\n -- %s  %s\n' \
        xenpmud "$version" "$maintainer" "$(date -uRd "@$SOURCE_DATE_EPOCH")" >debian/changelog
}

# finish_package FOLDER CHANGELOG-NAME: adds what every package has, and writes it to FOLDER in
# place of older versions.
finish_package() {
    local file
    gzip -9n <debian/changelog >"$root/usr/share/doc/$package/$2.gz"
    for file in "$project/debian/$package".{postinst,prerm,postrm}; do
        [[ ! -e $file ]] || install "$file" "$root/DEBIAN/${file##*.}"
    done
    file=$project/debian/$package.lintian-overrides
    [[ ! -e $file ]] || install -D -m 644 "$file" "$root/usr/share/lintian/overrides/$package"
    (cd "$root" && find . -type f ! -path './DEBIAN/*' ! -path './etc/*' -printf '%P\0' |
        LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)
    quietly dpkg-gencontrol -p"$package" -P"$root"
    mkdir -p "$1"
    rm -f "$1/$package"_*.deb
    find "$root" -exec touch -h -d "@$SOURCE_DATE_EPOCH" {} +
    quietly dpkg-deb --root-owner-group --build "$root" "$1"
    ls "$1/$package"_*.deb
}
