# One image for every service, so that each node has the same Python, Java and settings.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS tools
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates openjdk-17-jre-headless procps python3-venv \
 && rm -rf /var/lib/apt/lists/*

FROM tools AS jars
RUN apt-get update && apt-get install --yes --no-install-recommends maven
COPY workbench/cluster/pinned/pom.xml /fetched/
RUN mvn --batch-mode --quiet --file /fetched/pom.xml

FROM tools
ENV PATH=/opt/venv/bin:$PATH LANG=C.UTF-8 XDG_CACHE_HOME=/var/cache/workbench \
    WORKBENCH_HOME=/var/lib/workbench WORKBENCH_DISTRIBUTED=1 WORKBENCH_PROFILE=cluster

# The dependencies first, so that a change of code does not install them again.
COPY pyproject.toml /src/
RUN python3 -m venv /opt/venv \
 && python -c "import tomllib; print(*tomllib.load(open('/src/pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
  | pip install --quiet --no-cache-dir --requirement /dev/stdin
COPY README.md LICENSE /src/
COPY notebooks /src/notebooks
COPY workbench /src/workbench
RUN pip install --quiet --no-cache-dir --no-deps /src
COPY docker/hadoop-streaming /usr/local/bin/

# On Linux, the mounted notebooks can be saved only if this is their owner's id.
ARG USER_ID=1000
RUN useradd --create-home --uid ${USER_ID} workbench \
 && mkdir --parents ${XDG_CACHE_HOME}/hadoop-workbench/cluster ${WORKBENCH_HOME} \
 && chown --recursive workbench ${XDG_CACHE_HOME} ${WORKBENCH_HOME}
USER workbench
WORKDIR /home/workbench
COPY --from=jars --chown=workbench /fetched/jars ${XDG_CACHE_HOME}/hadoop-workbench/cluster/jars
RUN python -c "from workbench.cluster.runtime import prepare_runtime; prepare_runtime(loopback=False)"
CMD ["workbench", "--help"]
