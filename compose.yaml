# Secrets come from a file called .env beside this one; docs/operations.md lists them.
services:
  tidings:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 1m
    env_file: .env
    environment:
      TIDINGS_DATABASE_URL: postgresql://tidings@database/tidings
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    ports:
      - "127.0.0.1:8000:8000"
      - "127.0.0.1:4200:4200"
    volumes:
      - home:/data
    depends_on:
      database:
        condition: service_healthy

  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: tidings
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    ports:
      - "127.0.0.1:5432:5432"
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "tidings"]
      interval: 5s
      retries: 20

volumes:
  home:
  database:
