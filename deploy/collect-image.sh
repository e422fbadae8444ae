#!/bin/sh
# usage: collect-image.sh FOLDER
# Copies the installed programs into FOLDER, with each library that they load and its licence.
set -eu
image=$1
programs='/usr/bin/axdsp-server /usr/bin/axdsp'

# shellcheck disable=SC2086
for file in $programs $(ldd $programs | grep -o '/[^ :]* ' | sort -u); do
    install -D "$file" "$image$file"
    package=$(dpkg-query -S "*/$(basename "$(realpath "$file")")" 2>/dev/null | head -n 1 | cut -d: -f1)
    if [ -n "$package" ] && [ -f "/usr/share/doc/$package/copyright" ]; then
        install -D -m 644 "/usr/share/doc/$package/copyright" "$image/usr/share/doc/$package/copyright"
    fi
done
install -D -m 644 LICENSE "$image/usr/share/doc/axdsp/copyright"
