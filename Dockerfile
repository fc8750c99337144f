FROM python:3.11-slim

# The default Linux build of torch carries CUDA, which Tidings does not use. For a smaller image, pass the
# index of PyTorch's CPU builds here.
ARG PIP_EXTRA_INDEX_URL

WORKDIR /build
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
COPY flows flows
COPY models models
COPY templates templates
RUN pip install --no-cache-dir --constraint constraints.txt '.[train,postgres]'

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
