# A team server. From the repository's root: docker build -f deploy/Dockerfile -t holdover .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
RUN python -m venv /opt/holdover && /opt/holdover/bin/pip install --no-cache-dir -c constraints.txt ".[postgres]"

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --create-home holdover \
    && install -d -m 700 -o holdover -g holdover /var/lib/holdover
COPY --from=build /opt/holdover /opt/holdover
ENV PATH=/opt/holdover/bin:$PATH \
    HOLDOVER_HOME=/var/lib/holdover \
    HOLDOVER_DAEMON__HOST=0.0.0.0 \
    HOLDOVER_PORT=37777 \
    HOLDOVER_LOGS__FORMAT=json
USER 10001
VOLUME /var/lib/holdover
EXPOSE 37777
HEALTHCHECK --interval=10s --start-period=30s \
    CMD python -c "import os, urllib.request as r; r.urlopen('http://127.0.0.1:%s/ready' % os.environ['HOLDOVER_PORT'])"
CMD ["holdover", "serve"]
