# The whole test bed: `docker compose up`. See docs/deployment.md.
name: honor

x-confined: &confined
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *confined
  restart: on-failure:5
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

x-build: &build
  context: .
  args:
    BASE: ${HONOR_BASE:-python:3.11-slim-bookworm}
    BUILD_BASE: ${HONOR_BUILD_BASE:-${HONOR_BASE:-python:3.11-slim-bookworm}}

x-health: &health {interval: 3s, timeout: 10s, retries: 5, start_period: 180s}

x-ready: &ready |
  import http.client, sys
  server = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
  server.request("GET", "/ric/v1/health/ready")
  sys.exit(server.getresponse().status != 200)

services:
  redis:
    <<: *service
    image: redis:7.2-alpine
    user: redis
    command: [redis-server, --dir, /data, --appendonly, "yes", --protected-mode, "no"]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, ping]

  sim:
    <<: *service
    image: honor-testbed
    pull_policy: build
    platform: linux/amd64
    build: {<<: *build, target: testbed}
    command:
      - sim
      - --listen=0.0.0.0:50061
      - --scenario=${HONOR_SCENARIO:-highway}
      - --density=${HONOR_DENSITY:-0.2}
    healthcheck:
      <<: *health
      test: [CMD, python3, -c, "import socket; socket.create_connection(('127.0.0.1', 50061))"]

  bridge:
    <<: *service
    image: honor-testbed # built by `sim`
    pull_policy: never
    platform: linux/amd64
    command:
      - bridge
      - --sim=sim:50061
      - --speed=${HONOR_SPEED:-1}
      - --baseline=${HONOR_BASELINE:-threshold}
      - --at-end=repeat
      - --host=0.0.0.0
      - --advertise=bridge
      - --redis=redis:6379
    ports: ["127.0.0.1:${HONOR_RIC_PORT:-8088}:8088"]
    depends_on:
      redis: {condition: service_healthy}
      sim: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python3, -c, *ready, "8088"]

  xapp:
    <<: *service
    image: honor-xapp
    pull_policy: build
    build: {<<: *build, target: xapp}
    command: [xapp, --steer, --record=/var/lib/honor/traces]
    environment:
      HONOR_LISTEN: 0.0.0.0
      HONOR_HOST: xapp
      HONOR_LIVE_PSEUDONYMS: "false" # The UEs are simulated, and the road's page needs their ids.
      HONOR_APPMGR_URL: http://bridge:8088
      HONOR_E2MGR_URL: http://bridge:8088
      HONOR_SUBMGR_URL: http://bridge:8088
      HONOR_A1_URL: http://bridge:8088
      HONOR_REDIS_HOST: redis
      HONOR_MODELS_DIR: /var/lib/honor/models
      HONOR_CAPACITY: ${HONOR_CAPACITY-1} # the highway's; deploy/freeway.env has the freeway's
      # From your shell or --env-file, where they are set.
      HONOR_POLICY:
      HONOR_MODEL:
      HONOR_CLUSTER_SIZE:
      HONOR_PERIOD_MS:
      HONOR_VAP_CELLS:
    ports: ["127.0.0.1:${HONOR_XAPP_PORT:-8080}:8080"]
    volumes: ["traces:/var/lib/honor/traces", "models:/var/lib/honor/models"]
    # Any order converges. This one stops the xApp first, while it can still unsubscribe.
    depends_on:
      bridge: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python3, -c, *ready, "8080"]

  # `docker compose run --rm retrain [options of honor train]`
  retrain:
    <<: *confined
    profiles: [retrain]
    image: honor-training
    pull_policy: build
    platform: linux/amd64
    build: {<<: *build, target: training}
    entrypoint: [honor, train, /var/lib/honor/traces, --out, /var/lib/honor/models/retrained.onnx]
    network_mode: none
    volumes: ["traces:/var/lib/honor/traces:ro", "models:/var/lib/honor/models"]

volumes:
  redis:
  traces:
  models:
