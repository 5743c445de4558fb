# docker compose up --build
name: camelcards

x-camelcards: &camelcards
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 60s
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }
  environment: &settings
    CAMELCARDS_DATABASE_URL: postgresql://camelcards:${POSTGRES_PASSWORD:-camelcards}@postgres:5432/camelcards
    CAMELCARDS_BROKER_URL: redis://redis:6379/0
    # An empty value means the default. See docs/operations.md.
    CAMELCARDS_LEASE_SECONDS: ${CAMELCARDS_LEASE_SECONDS:-}
    CAMELCARDS_MAX_BACKLOG: ${CAMELCARDS_MAX_BACKLOG:-}
    CAMELCARDS_RETENTION_DAYS: ${CAMELCARDS_RETENTION_DAYS:-}
    CAMELCARDS_WEBHOOK_ALLOWED_NETWORKS: ${CAMELCARDS_WEBHOOK_ALLOWED_NETWORKS:-}
    CAMELCARDS_CELERY_MONITORING: ${CAMELCARDS_CELERY_MONITORING:-}
    CAMELCARDS_LOG_FORMAT: ${CAMELCARDS_LOG_FORMAT:-}
    CAMELCARDS_LOG_LEVEL: ${CAMELCARDS_LOG_LEVEL:-}
    OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}

services:
  api:
    <<: *camelcards
    # Inside a container the API must listen on every address. Without keys, what keeps it private
    # is that the port is published on loopback and that only loopback names are answered.
    command: [serve, --host, 0.0.0.0, --port, "8000", --allow-anonymous]
    environment:
      <<: *settings
      CAMELCARDS_API_KEYS: ${CAMELCARDS_API_KEYS:-}
      CAMELCARDS_PUBLIC_URL: ${CAMELCARDS_PUBLIC_URL:-}
      CAMELCARDS_ALLOWED_HOSTS: localhost,127.0.0.1,[::1]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      # With no proxy, or an `http_proxy` that Docker passes in would be asked instead.
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')
      interval: 10s
      timeout: 5s
      start_period: 20s

  worker:
    <<: *camelcards
    # Without --concurrency, a worker has a process for each core, within any `cpus:` limit.
    command: [worker, --concurrency, "2", --alive-file, worker-alive]
    # Change it here. The next `docker compose up` would undo a `--scale`.
    deploy: { replicas: 3 }
    healthcheck:
      test: [CMD-SHELL, "find worker-alive -mmin -1 | grep -q ."]
      interval: 15s
      timeout: 5s
      start_period: 20s

  migrate:
    <<: *camelcards
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    # With its Debian release, because a new C library may sort text differently from the indexes.
    image: postgres:15-bookworm
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: camelcards
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-camelcards}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the temporary server of the first start does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, camelcards]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds only wake-up calls, which the service sends again if they are lost.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

volumes:
  database:
