#!/bin/sh
# Usage: offline.sh COMMAND...   Runs other people's programs with no network but a loopback of
# their own, and ends whatever they leave running.
# shellcheck disable=SC2016
exec unshare --map-root-user --net --pid --fork --kill-child --mount-proc \
    sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && "$@"' sh "$@"
