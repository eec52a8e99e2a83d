# From the repository's root: docker build -f deploy/Dockerfile -t housecall .
FROM python:3.11-slim AS build
WORKDIR /source
COPY LICENSE README.md constraints.txt pyproject.toml ./
COPY src src
RUN python -m venv /opt/housecall \
    && /opt/housecall/bin/pip install --no-cache-dir --constraint constraints.txt '.[all]'

FROM python:3.11-slim
# Git is for the source that reads a repository's history.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/housecall housecall \
    && install -d -o housecall -g housecall -m 700 /var/lib/housecall
COPY --from=build /opt/housecall /opt/housecall
ENV PATH=/opt/housecall/bin:$PATH HOUSECALL_HOME=/var/lib/housecall
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/housecall
VOLUME /var/lib/housecall
EXPOSE 8710
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8710); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["housecall"]
CMD ["serve", "--host", "0.0.0.0"]
