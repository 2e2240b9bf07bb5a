# Temporal on PostgreSQL, its UI and a Muster worker, on one machine. See docs/operations.md.
#
#   docker compose --profile simulator up --build           try it on a simulated cloud
#   MUSTER_CLOUDS=~/.config/openstack docker compose up -d  run it on the clouds.yaml in that folder
name: muster

x-muster: &muster
  build: .
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']

services:
  postgres:
    image: postgres:16.4
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:-temporal}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while it first sets itself up, it answers on its socket and then restarts.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 2s
      retries: 60

  schema:
    image: &admin-tools temporalio/admin-tools:1.31.0
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      SQL_PASSWORD: *password
    volumes:
      - ./deploy/temporal:/setup:ro
    entrypoint: [/bin/sh, /setup/update-schema]

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    depends_on:
      schema: { condition: service_completed_successfully }
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /setup/dynamic-config.yaml
    volumes:
      - ./deploy/temporal:/setup:ro
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 2s
      retries: 60

  namespace:
    image: *admin-tools
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    volumes:
      - ./deploy/temporal:/setup:ro
    entrypoint: [/bin/sh, /setup/create-namespace]

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports:
      - 127.0.0.1:8233:8080
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '8080']
      interval: 10s

  worker:
    <<: *muster
    depends_on:
      namespace: { condition: service_completed_successfully }
    user: ${MUSTER_USER:-1000:1000}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      OS_CLIENT_CONFIG_FILE: /etc/openstack/clouds.yaml
      MUSTER_SECRETS_DIR: /etc/muster/secrets
      MUSTER_INSTALLATION: ${MUSTER_INSTALLATION:-}
    volumes:
      # Folders, not files: a file that is replaced on the host would stay the old one in here.
      - ${MUSTER_CLOUDS:-./deploy/simulator}:/etc/openstack:ro
      - ${MUSTER_SECRETS:-secrets}:/etc/muster/secrets:ro
    ports:
      - 127.0.0.1:9464:9464
    # Creates in flight get up to 150 s to finish.
    stop_grace_period: 3m

  simulator:
    <<: *muster
    profiles: [simulator]
    entrypoint: [node, deploy/simulator/serve.js, simulator, '5000', /home/node/simulator.json]
    volumes:
      - simulator:/home/node
    healthcheck:
      test: [CMD, node, -e, "fetch('http://simulator:5000/identity/v3')"]
      interval: 10s

volumes:
  postgres:
  secrets:
  simulator:
