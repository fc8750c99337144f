FROM python:3.14-slim

WORKDIR /build
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
COPY flows flows
COPY models models
COPY templates templates
RUN pip install --no-cache-dir --constraint constraints.txt '.[postgres]'

RUN useradd --create-home --uid 1000 tidings && install --directory --owner tidings /data
USER tidings
ENV TIDINGS_HOME=/data
WORKDIR /data
VOLUME /data

# The container's own loopback cannot be published. No login guards these ports, so publish them on the
# host's loopback only.
EXPOSE 8000 4200
ENTRYPOINT ["tidings"]
CMD ["serve", "--host", "0.0.0.0", "--prefect-host", "0.0.0.0"]
