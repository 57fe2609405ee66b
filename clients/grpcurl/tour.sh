#!/bin/sh
# Lists, describes, stores and streams a recall. Usage: tour.sh [HOST:PORT]
set -eu
server=${1:-127.0.0.1:50051}

call() {
  if [ -n "${MEMSVC_API_KEY:-}" ]; then
    # grpcurl expands the variable itself, which keeps the key out of the process list.
    # shellcheck disable=SC2016
    set -- -expand-headers -H 'authorization: Bearer ${MEMSVC_API_KEY}' "$@"
  fi
  grpcurl -plaintext "$@"
}

call "$server" list
call "$server" describe memsvc.v1.MemoryService.Recall

call -d '{
  "namespace": "tour",
  "entries": [
    {"text": "The auth service uses JWT with RS256", "tags": ["auth"]},
    {"text": "Deploys go out on Tuesdays"}
  ]
}' "$server" memsvc.v1.MemoryService/Store

call -d '{"namespace": "tour", "query": "How are tokens signed?", "max_tokens": 200}' \
  "$server" memsvc.v1.MemoryService/Recall
