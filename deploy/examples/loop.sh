#!/usr/bin/env bash
# The whole loop in curl: upload, ask, poll, measure, tell.
# It needs NEXTBATCH_URL and NEXTBATCH_TOKEN, and python3 to pick fields out of JSON.
set -euo pipefail

api() {
    local path=$1
    shift
    # The token goes by a file, since other users of a machine can read a command's arguments.
    curl --silent --show-error --fail-with-body --retry 5 --retry-connrefused \
        --header @<(printf 'Authorization: Bearer %s' "$NEXTBATCH_TOKEN") "$@" "$NEXTBATCH_URL/v1$path"
}
# With a key, a retried request takes effect once.
post() { api "$@" --header "Idempotency-Key: $(python3 -c 'import uuid; print(uuid.uuid4())')"; }
field() { python3 -c 'import json, sys; v = json.load(sys.stdin)[sys.argv[1]]; print(*v if isinstance(v, list) else [v])' "$1"; }

candidates() {
    echo name,temperature,minutes
    for t in $(seq 20 10 110); do for m in $(seq 5 5 50); do echo "run-$t-$m,$t,$m"; done; done
}
measure() { awk -F- '{ print 100 * (1 - exp(-$2 * $3 / 2000)) }' <<<"$1"; } # Yours goes here.

pool=$(candidates | post "/pools?name=reactions&id_column=name" --data-binary @- | field id)

for round in 1 2 3; do
    selection=$(post "/pools/$pool/selections" --data '{"size": 5}' | field id)
    while
        answer=$(api "/selections/$selection?wait=30")
        status=$(field status <<<"$answer")
        [[ $status == queued || $status == running ]]
    do :; done
    [[ $status == done ]] || { echo "$answer" >&2 && exit 1; }

    for id in $(field ids <<<"$answer"); do
        label="{\"id\": \"$id\", \"value\": $(measure "$id")}"
        post "/pools/$pool/labels" --data "{\"labels\": [$label]}" >/dev/null
    done
    echo "Round $round: $(api "/pools/$pool" | field counts)"
done
