# From the root of the checkout: docker build --file deploy/Dockerfile --tag memsvc:0.1.0 .
FROM python:3.12-slim

WORKDIR /opt/memsvc/source
COPY pyproject.toml README.md requirements-dev.txt ./
COPY memsvc memsvc/
RUN python -m venv /opt/memsvc/venv \
    && /opt/memsvc/venv/bin/pip install --no-cache-dir --constraint requirements-dev.txt '.[postgres,redis]' \
    && install -d -o 10001 -g 10001 /opt/memsvc/cache /var/lib/memsvc

# A number, so that Kubernetes can see that it is not root.
USER 10001:10001
WORKDIR /var/lib/memsvc

# Empty means the default model.
ARG EMBEDDER=""
ARG ENTAILMENT=""
ENV PATH=/opt/memsvc/venv/bin:$PATH \
    HOME=/var/lib/memsvc \
    XDG_CACHE_HOME=/opt/memsvc/cache \
    MEMSVC_EMBEDDER=$EMBEDDER \
    MEMSVC_ENTAILMENT=$ENTAILMENT
# Saved indexes are the one part of the cache that is written later, so they go to the volume.
RUN python -m memsvc.assistant.setup.fetching \
    && mkdir -p /opt/memsvc/cache/memsvc \
    && ln -s /var/lib/memsvc /opt/memsvc/cache/memsvc/indexes

ENV HF_HUB_OFFLINE=1 \
    MEMSVC_STORE=/var/lib/memsvc/store \
    MEMSVC_GRPC=0.0.0.0:50051 \
    MEMSVC_HTTP=0.0.0.0:8080 \
    MEMSVC_REQUIRE_KEYS=true
VOLUME /var/lib/memsvc
EXPOSE 50051 8080
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1:8080'); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["memsvc"]
CMD ["serve"]
