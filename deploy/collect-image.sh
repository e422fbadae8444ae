#!/bin/sh
# usage: collect-image.sh FOLDER [LIBRARY]...
# Copies the installed programs, and any further libraries, into FOLDER,
# with each library and iconv module that they load and its licence.
set -eu
image=$1
shift
programs="/usr/bin/axdsp-server /usr/bin/axdsp $*"

# shellcheck disable=SC2086
for file in $programs $(ldd $programs | grep -o '/[^ :]* ' | sort -u); do
    install -D "$file" "$image$file"
    package=$(dpkg-query -S "*/$(basename "$(realpath "$file")")" 2>/dev/null | head -n 1 | cut -d: -f1)
    if [ -n "$package" ] && [ -f "/usr/share/doc/$package/copyright" ]; then
        install -D -m 644 "/usr/share/doc/$package/copyright" "$image/usr/share/doc/$package/copyright"
    fi
done

# iconv loads these when a text file is not UTF-8, so ldd does not show them.
modules=$(dirname "$(ldd /usr/bin/axdsp | grep -o '/[^ :]*/libc\.so[^ ]*' | xargs realpath)")/gconv
for module in gconv-modules CP1252.so UTF-16.so UTF-32.so; do
    install -D -m 644 "$modules/$module" "$image$modules/$module"
done
install -D -m 644 LICENSE "$image/usr/share/doc/axdsp/copyright"

# These are linked in.
for package in liblapack-dev libblas-dev; do
    install -D -m 644 "/usr/share/doc/$package/copyright" "$image/usr/share/doc/$package/copyright"
done
