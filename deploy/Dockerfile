# From the top of the checkout: docker build --file deploy/Dockerfile --tag loadvane .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
ENV PIP_NO_CACHE_DIR=1
COPY pyproject.toml README.md LICENSE ./
COPY scripts/get-cpu-torch scripts/
RUN python -m venv /opt/loadvane && scripts/get-cpu-torch /opt/loadvane/bin/python install
COPY daemon daemon
COPY models models
RUN /opt/loadvane/bin/pip install '.[study,tune]'

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --home-dir /var/lib/loadvane --shell /usr/sbin/nologin loadvane \
    && install -d -m 700 -o loadvane -g loadvane /var/lib/loadvane
COPY --from=build /opt/loadvane /opt/loadvane
ENV PATH=/opt/loadvane/bin:$PATH
USER 10001:10001
WORKDIR /var/lib/loadvane
VOLUME /var/lib/loadvane
HEALTHCHECK --interval=1m --start-period=2m \
    CMD ["python", "-c", "from urllib.request import *; build_opener(ProxyHandler({})).open('http://127.0.0.1:8321/healthz')"]
ENTRYPOINT ["loadvane"]
CMD ["run"]
