# An image with the moult binary. By default it is a worker for the project at /project.

FROM node:22-bookworm-slim AS editor
WORKDIR /editor/web
COPY internal/ide/web/client/package.json internal/ide/web/client/package-lock.json ./
RUN npm ci
COPY internal/ide/web/client ./
RUN npm run build

# DuckDB's library is linked in and needs glibc, so neither image is Alpine.
FROM golang:1.26-bookworm AS binary
WORKDIR /src
COPY . .
COPY --from=editor /editor/assets/bundle internal/ide/web/assets/bundle
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    go build -ldflags=-s -o /moult .

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 moult \
    && install -d -o moult /project
COPY --from=binary /moult /usr/local/bin/moult
USER moult
WORKDIR /project
ENTRYPOINT ["moult"]
CMD ["worker", "--listen", "0.0.0.0:9464"]
