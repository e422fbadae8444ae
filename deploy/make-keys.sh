#!/bin/sh
# usage: make-keys.sh FOLDER [HOST NAME]...
# Makes the keys of a new deployment, unless FOLDER has them already. It needs axdsp and openssl.
#   server/  what every replica gets: a certificate for localhost and the names given, and its keys
#   client/  what a client needs: ca.pem, and a token that is good for 30 days
#   issuer/  what stays with you: the keys that sign tokens and certificates
set -eu
folder=$1
shift
[ ! -s "$folder/client/token" ] || exit 0
names=DNS:localhost,IP:127.0.0.1
for name in "$@"; do
    names=$names,DNS:$name
done

umask 077
mkdir -p "$folder/server" "$folder/client" "$folder/issuer"
cd "$folder"
axdsp keygen snapshot server/snapshot.key
axdsp keygen token issuer/token.key
cp issuer/token.key.pub server/

certify() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 825 -batch "$@"
}
certify -subj '/CN=axdsp authority' -keyout issuer/ca.key -out client/ca.pem -addext keyUsage=critical,keyCertSign
certify -subj /CN=axdsp -keyout server/tls.key -out server/tls.crt -CA client/ca.pem -CAkey issuer/ca.key \
    -addext basicConstraints=critical,CA:FALSE -addext "subjectAltName=$names"
axdsp token --key issuer/token.key --subject first-user --lifetime 30d >client/token
