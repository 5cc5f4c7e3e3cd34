# Targets: xapp, testbed, training and xapp-librmr. See docs/deployment.md.

# Any Debian-like image with python3 (3.11 or later) and its venv module.
ARG BASE=python:3.11-slim-bookworm
# Where things are compiled: the same Python, and either g++ or a working apt-get.
ARG BUILD_BASE=${BASE}

# The requirements as files of their own, so that a change of code reinstalls no library.
FROM ${BASE} AS requirements
COPY pyproject.toml /
RUN python3 -c 'import pathlib, tomllib; \
project = tomllib.load(open("/pyproject.toml", "rb"))["project"]; \
lists = {"core": project["dependencies"], **project["optional-dependencies"]}; \
[pathlib.Path(f"/{name}.txt").write_text("\n".join(lines)) for name, lines in lists.items()]'

FROM ${BASE} AS runtime
RUN python3 -m venv /opt/honor \
 && useradd --uid 10001 --user-group --home-dir /tmp --no-create-home honor \
 && install -d -o honor -g honor /var/lib/honor /var/lib/honor/traces /var/lib/honor/models
ENV PATH=/opt/honor/bin:$PATH PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1
ENTRYPOINT ["honor"]

FROM runtime AS libraries
COPY --from=requirements /core.txt /opt/honor/
RUN pip install -r /opt/honor/core.txt \
 && cd /opt/honor/lib/*/site-packages \
 && find scipy pyarrow -type d \( -name tests -o -name include \) -prune -exec rm -r {} +

FROM ${BUILD_BASE} AS compiler
RUN command -v g++ || { apt-get update && apt-get install -y --no-install-recommends g++; }
RUN python3 -m venv /opt/honor
ENV PATH=/opt/honor/bin:$PATH PIP_NO_CACHE_DIR=1

# Every package but honor_sim, which is under the GPL.
FROM compiler AS package
WORKDIR /src
COPY pyproject.toml CMakeLists.txt README.md LICENSE ./
COPY ns3-scenario/LICENSE ns3-scenario/
COPY xapp xapp
COPY e2sim-bridge e2sim-bridge
COPY training training
COPY cli cli
RUN HONOR_SIMULATORS=OFF \
    SKBUILD_WHEEL_PACKAGES='xapp/honor;e2sim-bridge/honor_bridge;training/honor_training;cli/honor_cli' \
    pip install --no-deps --no-warn-script-location --root /out .

FROM libraries AS xapp
COPY --from=package /out/opt/honor /opt/honor
USER 10001:10001
EXPOSE 4560 4561 8080
CMD ["xapp"]

FROM compiler AS simulator
WORKDIR /src
COPY pyproject.toml LICENSE ./
COPY ns3-scenario ns3-scenario
# ns-3's libraries are published for x86-64 alone; elsewhere pip would leave them out in silence.
RUN [ "$(uname -m)" = x86_64 ] || { echo "Build this target with --platform linux/amd64"; exit 1; }
RUN touch README.md \
 && SKBUILD_CMAKE_SOURCE_DIR=ns3-scenario SKBUILD_WHEEL_PACKAGES=ns3-scenario/honor_sim \
    pip install --no-deps --no-warn-script-location --root /out . \
 && rm -r /out/opt/honor/bin /out/opt/honor/lib/*/site-packages/*.dist-info

FROM xapp AS testbed
COPY --from=simulator /out/opt/honor /opt/honor
CMD ["testbed"]

FROM libraries AS training
# PyPI's torch brings several gigabytes of CUDA; this index has the CPU build.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY --from=requirements /train.txt /opt/honor/
RUN pip install --no-compile --extra-index-url "$TORCH_INDEX" -r /opt/honor/train.txt
COPY --from=package /out/opt/honor /opt/honor
COPY --from=simulator /out/opt/honor /opt/honor
USER 10001:10001
CMD ["train", "--help"]

# ricxappframe needs Python 3.11, a compiler and older versions of several libraries.
FROM compiler AS osc-libraries
COPY --from=requirements /core.txt /osc.txt /opt/honor/
RUN pip install -r /opt/honor/core.txt -r /opt/honor/osc.txt

FROM runtime AS xapp-librmr
COPY deploy/librmr/*.deb /tmp/librmr/
RUN dpkg --install /tmp/librmr/*.deb && ldconfig && rm -r /tmp/librmr
COPY --from=osc-libraries /opt/honor /opt/honor
COPY --from=package /out/opt/honor /opt/honor
RUN python3 -c 'import ricxappframe.rmr.rmr'
ENV HONOR_RMR_TRANSPORT=librmr
USER 10001:10001
EXPOSE 4560 4561 8080
CMD ["xapp"]

# What a build without --target gives.
FROM xapp
