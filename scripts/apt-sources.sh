#!/bin/sh
# Prints the file that lists this system's Debian or Ubuntu archives, for mmdebstrap.
for file in /etc/apt/sources.list.d/debian.sources /etc/apt/sources.list.d/ubuntu.sources /etc/apt/sources.list; do
    [ ! -s "$file" ] || exec echo "$file"
done
exit 1
