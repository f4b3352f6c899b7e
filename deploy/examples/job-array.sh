#!/usr/bin/env bash
#SBATCH --array=1-50
#SBATCH --time=12:00:00
#
# Many tasks share one pool. Each takes a row that no other has, runs it, and sends the result.
#
#   export NEXTBATCH_URL=http://head-node:8000
#   export NEXTBATCH_TOKEN=$(nextbatch token add --pool POOL --lifetime 7d)
#   sbatch job-array.sh POOL ROUNDS ./simulate
#
# The program gets the row as CSV, with its header, on standard input, and prints one number.
set -euo pipefail
pool=$1 rounds=$2
shift 2
export NEXTBATCH_PATIENCE=${NEXTBATCH_PATIENCE:-30m} # A result outlasts a restart of the service.

for _ in $(seq "$rounds"); do
    # If this task is killed, its row is free again when the lifetime is over.
    row=$(nextbatch ask "$pool" --size 1 --lifetime 12h --wait) || {
        status=$?
        exit $((status == 3 ? 0 : status)) # 3: no row is left.
    }
    index=$(sed -n '2s/,.*//p' <<<"$row")
    if value=$("$@" <<<"$row"); then
        echo "Row $index: $value"
        nextbatch tell "$pool" --index "$index" --value "$value"
    else
        nextbatch fail "$pool" --index "$index" --reason "exit status $?"
    fi
done
