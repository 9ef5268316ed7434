#!/bin/sh
# alone.sh FOLDER JOBSCRIPT: run a job as a container would, in an empty folder of its own.
# An empty file system covers FOLDER, which holds the submitter's files, home and temporary folder.
set -eu
folder=$1
script=$(tee -a "$folder/submitted.log" < "$2")
exec unshare --mount sh -ec '
    cd /
    mount -t tmpfs tmpfs "$1"
    mkdir "$1/job" "$HOME" "$TMPDIR"
    cd "$1/job"
    exec sh -c "$2"
' sh "$folder" "$script"
