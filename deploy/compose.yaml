# memsvc on Postgres. See docs/service.md.
name: memsvc

services:
  memsvc:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      MEMSVC_STORE: postgresql://memsvc@db:5432/memsvc
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    # On loopback, since there is no TLS.
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:8080:8080
    depends_on:
      db:
        condition: service_healthy
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  db:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_USER: memsvc
      POSTGRES_DB: memsvc
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - db:/var/lib/postgresql
    shm_size: 256mb
    healthcheck:
      # Over TCP: while the image makes the database, a passing server answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, memsvc]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

volumes:
  db:
