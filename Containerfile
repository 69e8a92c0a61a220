# For courses that need libraries which the WebAssembly sandbox lacks. docs/platforms.md has the commands.
# This recipe has never been built or run by this project.
FROM python:3.12-slim
RUN apt-get update && apt-get install -y --no-install-recommends libseccomp2 && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md LICENSE /kit/
COPY autograder /kit/autograder
COPY assignments /kit/assignments
COPY source/00-warmup /kit/source/00-warmup
COPY solutions/warmup.py /kit/solutions/
ARG PACKAGES=""
RUN pip install --no-cache-dir -c /kit/constraints.txt "/kit[instructor]" $PACKAGES && rm -r /kit

# Without Landlock, workers run as a user who cannot enter /root.
WORKDIR /root/course
ENTRYPOINT ["chainrule"]
