# Put a password in .env, then run `docker compose up --detach --wait`:
#   echo "NEXTBATCH_REDIS_PASSWORD=$(openssl rand -hex 32)" >> .env
# Any other NEXTBATCH_ setting can go there too. docs/operations.md lists them.
name: nextbatch

x-nextbatch: &nextbatch
  build:
    context: .
    dockerfile: deploy/Dockerfile
  env_file:
    - path: .env
      required: false
  environment:
    NEXTBATCH_REDIS_URL: redis://:${NEXTBATCH_REDIS_PASSWORD:?put a password in .env, as the top of docker-compose.yml shows}@redis:6379/0
  depends_on:
    redis:
      condition: service_healthy
  init: true
  restart: unless-stopped
  stop_grace_period: 30s # Longer than a worker waits before it hands its jobs back.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local # It rotates its files, which the default does not.

x-health: &health
  interval: 30s
  timeout: 15s
  start_period: 2m

services:
  redis:
    image: redis:7.4-alpine
    command:
      - redis-server
      - /etc/redis/redis.conf
      - --bind
      - 0.0.0.0
      - --port
      - "6379"
      - --requirepass
      - ${NEXTBATCH_REDIS_PASSWORD:?put a password in .env, as the top of docker-compose.yml shows}
      - --maxmemory
      - ${NEXTBATCH_REDIS_MEMORY:-4gb}
    environment:
      REDISCLI_AUTH: ${NEXTBATCH_REDIS_PASSWORD}
    volumes:
      - ./deploy/redis.conf:/etc/redis/redis.conf:ro
      - redis:/data
    healthcheck:
      <<: *health
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]
      start_period: 10m # It may have gigabytes to load.
    restart: unless-stopped
    logging: *logging

  api:
    <<: *nextbatch
    command: [nextbatch, api, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${NEXTBATCH_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - import httpx; httpx.get("http://127.0.0.1:8000/healthz", trust_env=False).raise_for_status()

  worker-fast:
    <<: *nextbatch
    command: [nextbatch, worker, --queue, fast]
    healthcheck:
      <<: *health
      test: [CMD, nextbatch, worker, --queue, fast, --check]

  worker-heavy:
    <<: *nextbatch
    command: [nextbatch, worker, --queue, heavy]
    healthcheck:
      <<: *health
      test: [CMD, nextbatch, worker, --queue, heavy, --check]

volumes:
  redis:
