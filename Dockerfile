FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X sluice/internal/cli.version=$VERSION" -o /image/usr/local/bin/sluice .
# The link leads a state_file that is set to sluice.db into the volume, where the default one is.
RUN install -D -m 644 config.yaml /image/etc/sluice/config.yaml \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
 && ln -s /var/lib/sluice/sluice.db /image/etc/sluice/sluice.db \
 && mkdir /state

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /state /var/lib/sluice
USER 65532:65532
WORKDIR /etc/sluice
VOLUME /var/lib/sluice
EXPOSE 8080
# The volume also takes ACME's certificates, and the unlinked files of buffered bodies.
# /dev/shm is writable even when the container's root is read-only.
ENV PATH=/usr/local/bin STATE_DIRECTORY=/var/lib/sluice TMPDIR=/var/lib/sluice SLUICE_HEALTH_SOCKET=/dev/shm/sluice.sock
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["sluice", "health"]
ENTRYPOINT ["sluice"]
