# Build from the repository's root: docker build -f deploy/Dockerfile -t axdsp .
ARG BASE=docker.io/library/debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY scripts/packages-build.txt scripts/
RUN apt-get update -qq \
    && grep -v '^#' scripts/packages-build.txt | xargs apt-get install -y -qq --no-install-recommends openssl \
    && rm -rf /var/lib/apt/lists/*
COPY . .
RUN meson setup build --prefix /usr --libdir lib --strip -Dtests=disabled \
    && meson install -C build \
    && sh deploy/collect-image.sh /image

# The two programs and the libraries that they load: no shell, and nothing to write to.
FROM scratch
COPY --from=build /image /
USER 65532:65532
# Off loopback the server starts only with TLS and authentication, or with --insecure.
ENV PATH=/usr/bin AXDSP_LISTEN=tcp://0.0.0.0:7420 AXDSP_ADMIN=127.0.0.1:7421
EXPOSE 7420
HEALTHCHECK --interval=10s --timeout=5s --start-period=2s CMD ["/usr/bin/axdsp", "health"]
ENTRYPOINT ["/usr/bin/axdsp-server"]
