# From the root of the repository: docker build -f deploy/Dockerfile -t sluice:0.1.0 .

# Needs node, npm, glibc, find, apt-get, /bin/sh, and a user with the ID 1000 in /etc/passwd.
ARG NODE_IMAGE=docker.io/library/node:22-bookworm-slim
# Needs curl, tar, gzip, coreutils and the CA certificates.
ARG DOWNLOAD_IMAGE=docker.io/library/buildpack-deps:bookworm-curl

FROM ${DOWNLOAD_IMAGE} AS download
ARG TARGETARCH
ARG HELM_MIRROR=https://get.helm.sh
ARG GITHUB_MIRROR=https://github.com
WORKDIR /programs
WORKDIR /download

ARG HELM_VERSION=v4.2.0
RUN file="helm-${HELM_VERSION}-linux-${TARGETARCH}.tar.gz" \
 && curl -fsSL --remote-name-all "${HELM_MIRROR}/${file}" "${HELM_MIRROR}/${file}.sha256sum" \
 && sha256sum --check "${file}.sha256sum" \
 && tar -xzf "${file}" --no-same-owner --strip-components=1 -C /programs "linux-${TARGETARCH}/helm"

ARG KUSTOMIZE_VERSION=v5.8.1
RUN release="${GITHUB_MIRROR}/kubernetes-sigs/kustomize/releases/download/kustomize/${KUSTOMIZE_VERSION}" \
 && file="kustomize_${KUSTOMIZE_VERSION}_linux_${TARGETARCH}.tar.gz" \
 && curl -fsSL --remote-name-all "${release}/${file}" "${release}/checksums.txt" \
 && sha256sum --check --ignore-missing checksums.txt \
 && tar -xzf "${file}" --no-same-owner -C /programs kustomize

ARG SOPS_VERSION=v3.13.1
RUN release="${GITHUB_MIRROR}/getsops/sops/releases/download/${SOPS_VERSION}" \
 && file="sops-${SOPS_VERSION}.linux.${TARGETARCH}" \
 && curl -fsSL --remote-name-all "${release}/${file}" "${release}/sops-${SOPS_VERSION}.checksums.txt" \
 && sha256sum --check --ignore-missing "sops-${SOPS_VERSION}.checksums.txt" \
 && install "${file}" /programs/sops

ARG COSIGN_VERSION=v3.0.4
RUN release="${GITHUB_MIRROR}/sigstore/cosign/releases/download/${COSIGN_VERSION}" \
 && file="cosign-linux-${TARGETARCH}" \
 && curl -fsSL --remote-name-all "${release}/${file}" "${release}/cosign_checksums.txt" \
 && sha256sum --check --ignore-missing cosign_checksums.txt \
 && install "${file}" /programs/cosign

ARG TINI_VERSION=v0.19.0
RUN release="${GITHUB_MIRROR}/krallin/tini/releases/download/${TINI_VERSION}" \
 && file="tini-${TARGETARCH}" \
 && curl -fsSL --remote-name-all "${release}/${file}" "${release}/${file}.sha256sum" \
 && sha256sum --check "${file}.sha256sum" \
 && install "${file}" /programs/tini

FROM ${NODE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit
COPY scripts scripts
COPY src src
COPY tsconfig.json ./
COPY web web
RUN npm run build \
 && npm prune --omit=dev --ignore-scripts --no-audit \
 && find node_modules -type f \( -name '*.map' -o -name '*.ts' -o -name '*.[cm]ts' \) -delete

FROM ${NODE_IMAGE}
LABEL org.opencontainers.image.title=Sluice org.opencontainers.image.licenses=Apache-2.0
# A Source needs git, ssh for ssh:// URLs, and gpg for commits that are signed with PGP.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends git gpg openssh-client \
 && find /var/lib/apt/lists -type f -delete
# Node brings its own CA certificates. helm, git and cosign need these.
COPY --from=download /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=download /programs/ /usr/local/bin/
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY LICENSE /app/
# Sluice writes only to /tmp, so the root file system can be read-only.
ENV HOME=/tmp
USER 1000:1000
# As process 1, Node would never reap the children that a killed plan leaves behind.
ENTRYPOINT ["tini", "--", "node", "/app/dist/sluice.js"]
