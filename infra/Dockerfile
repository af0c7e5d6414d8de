# One image for every node. From the repository's root:
#   docker build -f infra/Dockerfile -t groundray:0.1.0 .
#   docker build -f infra/Dockerfile -t groundray:0.1.0-cpu --build-arg TORCH=cpu .
# torch brings its own CUDA libraries, so a host needs only a driver.
FROM python:3.14-slim-trixie

# KubeRay's probes call wget. The cluster launcher's head sets up workers with ssh and rsync.
# Triton builds the launchers of its kernels with gcc.
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*

# Not in a virtual environment: Ray may be started from a login shell, which resets PATH.
ARG TORCH=cu132
WORKDIR /opt/groundray
COPY infra/constraints.txt ./
# The pinned torch alone, as its index lacks the pinned versions of what torch depends on.
RUN pip install --no-cache-dir --no-deps --constraint constraints.txt \
    --index-url "https://download.pytorch.org/whl/${TORCH}" torch
COPY pyproject.toml README.md ./
COPY groundray groundray
RUN pip install --no-cache-dir --constraint constraints.txt ".[launcher]" \
    && rm -r build groundray groundray.egg-info
COPY training/recipes training/recipes
COPY training/sweeps training/sweeps

# Under the cluster launcher, this must be the id of the hosts' SSH user, who owns the token's file.
ARG USER_ID=1000
RUN useradd --create-home --no-log-init --uid "${USER_ID}" --shell /bin/bash ray
USER ${USER_ID}
WORKDIR /home/ray
ENV HOME=/home/ray \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ \
    HF_HUB_DISABLE_TELEMETRY=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
# Without this file, Ray asks every cloud's metadata address where it runs.
# Docker would make .ray as root, to mount the launcher's token in it.
RUN echo "provider: {type: local}" > ray_bootstrap_config.yaml && mkdir .ray

CMD ["groundray", "--help"]
