# Sluice on port 8080 with the starter config, counting in Redis: docker compose up
services:
  sluice:
    build: .
    ports: ["8080:8080"]
    environment:
      SLUICE_REDIS_URL: redis://redis:6379
    volumes:
      - sluice:/var/lib/sluice # certificates from ACME outlive the container
      # For your own config, mount its folder. A single mounted file misses most edits.
      # - ./conf:/etc/sluice:ro
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 30s # longer than shutdown_delay and shutdown_timeout together
    restart: unless-stopped
    depends_on:
      redis: {condition: service_healthy}

  redis:
    image: redis:8-alpine
    command: [redis-server, --appendonly, "yes"] # quota counts outlive a restart
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
    restart: unless-stopped

volumes:
  sluice:
  redis:
