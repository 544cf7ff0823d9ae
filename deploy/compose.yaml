# An API node and two workers on PostgreSQL and SeaweedFS. docs/deployment.md says how to start it.

name: blindsight

x-node: &node
  image: blindsight
  restart: unless-stopped
  read_only: true
  environment:
    BLINDSIGHT_DATABASE: postgres://blindsight:${DATABASE_PASSWORD:?}@database/blindsight
    BLINDSIGHT_STORE: s3://blindsight
    AWS_ENDPOINT: http://store:8333
    AWS_ALLOW_HTTP: "true"
    AWS_ACCESS_KEY_ID: blindsight
    AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD:?}
  volumes:
    - ${MODELS:-../models}:/models:ro
  depends_on:
    database: { condition: service_healthy }
    bucket: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD, curl, --fail, "http://127.0.0.1:9100/v2/health/ready"]
    start_period: 2m

services:
  api:
    <<: *node
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: serve /models --no-worker --listen 0.0.0.0:8080 --metrics 0.0.0.0:9100
    ports:
      - 127.0.0.1:8080:8080
    mem_limit: 1g

  worker:
    <<: *node
    command: worker /models --metrics 0.0.0.0:9100
    mem_limit: 4g
    deploy: { replicas: 2 }

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: blindsight
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=blindsight]
      interval: 5s

  store:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: server -dir=/data -s3 -master.telemetry=false
    environment:
      AWS_ACCESS_KEY_ID: blindsight
      AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD:?}
    volumes:
      - store:/data

  # Makes the bucket, unless it is there.
  bucket:
    image: chrislusf/seaweedfs:4.18
    restart: on-failure
    depends_on: [store]
    entrypoint:
      - sh
      - -c
      - >-
        printf 's3.bucket.create -name blindsight\ns3.bucket.list\n'
        | weed shell -master=store:9333 | grep 'blindsight.*size'

volumes:
  database:
  store:
