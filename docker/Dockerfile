# Build from the repository root:
#   docker build -f docker/Dockerfile -t rayworld:cpu .
#   docker build -f docker/Dockerfile -t rayworld:cuda --build-arg DEVICE=cuda .
# Both start from one base because Ray needs the same Python on every node. PyTorch's CUDA wheels bring
# their own libraries, and the NVIDIA container runtime brings the driver.
FROM python:3.11-slim-bookworm

# Ray's autoscaler sets up workers with ssh and rsync, and torch.compile needs a C compiler for a GPU.
# Debian withdraws old versions, so none is pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev openssh-client procps rsync \
    && rm -rf /var/lib/apt/lists/*

# User 1000 is also EC2's `ubuntu`, who owns the checkout and the token that `ray up` mounts.
RUN useradd --create-home --uid 1000 --shell /bin/bash ray \
    && install -d -o ray -g ray /home/ray/.ray /opt/rayworld /opt/rayworld/rayworld /runs

# No virtual environment: `ray up` runs login shells, which reset PATH.
WORKDIR /opt/rayworld
COPY constraints.txt ./
ARG DEVICE=cpu
RUN case "$DEVICE" in \
        cpu) pip install --no-cache-dir -c constraints.txt --no-deps --index-url https://download.pytorch.org/whl/cpu torch ;; \
        cuda) pip install --no-cache-dir -c constraints.txt torch ;; \
        *) echo "DEVICE must be cpu or cuda, got $DEVICE" >&2; exit 1 ;; \
    esac

# An editable install of an empty package, so that changing the code repeats only the last COPY.
COPY pyproject.toml ./
RUN touch README.md rayworld/__init__.py \
    && pip install --no-cache-dir -c constraints.txt -e '.[aws]' \
    && rm -rf README.md rayworld/__init__.py rayworld.egg-info
COPY --chown=ray:ray . .

# `ray up` reads HOME from the image to decide where the token goes.
ENV HOME=/home/ray \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    RAYWORLD_OUT=/runs \
    RAY_USAGE_STATS_ENABLED=0
USER 1000:1000
CMD ["rayworld", "--help"]
