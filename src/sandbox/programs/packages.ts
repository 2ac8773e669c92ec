/** A set of programs that are released together. */
export interface Package {
  /** Its name on conda-forge. */
  readonly name: string;
  readonly programs: readonly string[];
  readonly defaultVersion: string;
  /** Makes its first program print its version. */
  readonly versionArgs: readonly string[];
  /** Where its makers publish it. */
  downloads(version: string, platform: Platform): Download[];
}

/** As Go names them. */
export interface Platform {
  readonly os: string;
  readonly arch: string;
}

export interface Download {
  readonly url: string;
  /** A file with the SHA-256 of the download: alone, or in a list as sha256sum prints it. */
  readonly checksumUrl: string;
  readonly isArchive: boolean;
}

export const thisPlatform: Platform = { os: process.platform, arch: process.arch === 'x64' ? 'amd64' : process.arch };

/** Those that a control plane of the sandbox can be upgraded to. */
export const kubernetesVersions = ['1.33.4', '1.34.3'];

function kubernetesPackage(name: string, programs: string[], versionArgs: string[]): Package {
  return {
    name,
    programs,
    versionArgs,
    defaultVersion: '1.34.3',
    downloads: (version, { os, arch }) =>
      programs.map((program) => {
        const url = `https://dl.k8s.io/release/v${version}/bin/${os}/${arch}/${program}`;
        return { url, checksumUrl: `${url}.sha256`, isArchive: false };
      }),
  };
}

export const kubernetesServer = kubernetesPackage(
  'kubernetes-server',
  ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'],
  ['--version'],
);

export const kubectl = kubernetesPackage('kubernetes-client', ['kubectl'], ['version', '--client']);

export const etcd: Package = {
  name: 'etcd',
  programs: ['etcd'],
  defaultVersion: '3.4.16',
  versionArgs: ['--version'],
  downloads(version, { os, arch }) {
    const release = `https://github.com/etcd-io/etcd/releases/download/v${version}`;
    return [
      {
        url: `${release}/etcd-v${version}-${os}-${arch}.tar.gz`,
        checksumUrl: `${release}/SHA256SUMS`,
        isArchive: true,
      },
    ];
  },
};

export const helm: Package = {
  name: 'kubernetes-helm',
  programs: ['helm'],
  defaultVersion: '4.2.0',
  versionArgs: ['version', '--short'],
  downloads(version, { os, arch }) {
    const url = `https://get.helm.sh/helm-v${version}-${os}-${arch}.tar.gz`;
    return [{ url, checksumUrl: `${url}.sha256sum`, isArchive: true }];
  },
};
