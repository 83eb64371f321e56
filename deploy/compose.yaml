# PostgreSQL, two team servers and a TLS proxy. See docs/deploying.md.
name: holdover

x-server: &server
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  # Longer than server.drain_seconds and server.shutdown_seconds together.
  stop_grace_period: 30s
  depends_on:
    postgres:
      condition: service_healthy
  networks: [front, back]
  environment:
    HOLDOVER_DATABASE_URL: postgresql://holdover:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/holdover
    HOLDOVER_SERVER__NAMES: '["${HOLDOVER_DOMAIN:?set it in deploy/.env}"]'
    HOLDOVER_SERVER__TRUSTED_PROXIES: '["172.30.77.2"]'
    HOLDOVER_SERVER__OPEN_METRICS: "true"
    HOLDOVER_SERVER__DRAIN_SECONDS: "3"

services:
  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    shm_size: 1g
    environment:
      POSTGRES_USER: holdover
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      # Over TCP, which it does not answer while it sets itself up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=holdover]
      interval: 2s
      retries: 30
    volumes: [database:/var/lib/postgresql/data]
    networks: [back]

  # A server's home holds only its logs and its copy of the embedding model.
  server1:
    <<: *server
    volumes: [home1:/var/lib/holdover]
  server2:
    <<: *server
    volumes: [home2:/var/lib/holdover]

  proxy:
    image: caddy:2
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    environment:
      HOLDOVER_DOMAIN: ${HOLDOVER_DOMAIN}
      HOLDOVER_SERVERS: server1:37777 server2:37777
    volumes: [./Caddyfile:/etc/caddy/Caddyfile:ro, certificates:/data]
    networks:
      front:
        ipv4_address: 172.30.77.2

networks:
  front:
    ipam:
      # The proxy's address is outside the range from which others get theirs.
      config: [{ subnet: 172.30.77.0/24, ip_range: 172.30.77.128/25 }]
  back:
    internal: true

volumes:
  database:
  home1:
  home2:
  certificates:
