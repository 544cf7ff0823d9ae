# From the repository's root: docker build --file deploy/Dockerfile --tag blindsight .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package blindsight

FROM debian:bookworm-slim
# The certificates are for S3 over TLS, and curl is for health checks.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home blindsight \
    && install --directory --owner blindsight /data
COPY --from=build /source/target/release/blindsight /usr/local/bin/
USER 10001
ENV XDG_DATA_HOME=/data
EXPOSE 8080
ENTRYPOINT ["blindsight"]
CMD ["serve", "--listen", "0.0.0.0:8080"]
