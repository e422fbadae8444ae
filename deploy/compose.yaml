# Two replicas behind HAProxy, with Prometheus: docker compose -f deploy/compose.yaml up -d
# All share the host's network, which spares each chunk a bridge. Only the balancer should ever leave loopback.
name: axdsp

x-contained: &contained
  network_mode: host
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  restart: unless-stopped

x-replica: &replica
  <<: *contained
  image: ${AXDSP_IMAGE:-axdsp:local}
  depends_on:
    keys: {condition: service_completed_successfully}
  volumes: ["./keys/server:/keys:ro"]
  command:
    - --tls-cert=/keys/tls.crt
    - --tls-key=/keys/tls.key
    - --token-key=/keys/token.key.pub
    - --snapshot-key=/keys/snapshot.key
  mem_limit: 2g
  stop_grace_period: 30s

services:
  # Runs once. The replicas' user gets their keys, and whoever owns this folder gets the rest.
  keys:
    image: ${AXDSP_BUILD_IMAGE:-axdsp-build:local}
    build: {context: .., dockerfile: deploy/Dockerfile, target: build}
    network_mode: none
    volumes: ["./keys:/keys", "./make-keys.sh:/make-keys.sh:ro"]
    entrypoint:
      - sh
      - -ec
      - |
        sh /make-keys.sh /keys ${AXDSP_HOST_NAMES:-}
        chown -R --reference=/make-keys.sh /keys
        chown -R 65532:65532 /keys/server

  a:
    <<: *replica
    build: {context: .., dockerfile: deploy/Dockerfile}
    environment: {AXDSP_LISTEN: "tls+tcp://127.0.0.1:7430", AXDSP_ADMIN: "127.0.0.1:7431"}

  b:
    <<: *replica
    # Its twin builds the image.
    pull_policy: never
    environment: {AXDSP_LISTEN: "tls+tcp://127.0.0.1:7440", AXDSP_ADMIN: "127.0.0.1:7441"}

  haproxy:
    <<: *contained
    image: ${HAPROXY_IMAGE:-docker.io/library/haproxy:2.8}
    user: "65534:65534"
    environment: {AXDSP_BIND: "${AXDSP_BIND:-127.0.0.1:7420}"}
    volumes: ["./haproxy:/config:ro"]
    entrypoint: [haproxy, -W, -db, -f, /config/haproxy.cfg]

  prometheus:
    <<: *contained
    image: ${PROMETHEUS_IMAGE:-docker.io/prom/prometheus:v2.53.0}
    user: "65534:65534"
    volumes: ["./prometheus:/config:ro", "metrics:/prometheus"]
    entrypoint:
      - prometheus
      - --config.file=/config/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090

volumes:
  metrics:
