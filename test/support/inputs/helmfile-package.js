// This file is plain JavaScript, because the benchmark loads it too.
export const helmfilePackage = {
  name: 'helmfile',
  programs: ['helmfile'],
  defaultVersion: '1.5.2',
  versionArgs: ['--version'],
  downloads(version, { os, arch }) {
    const release = `https://github.com/helmfile/helmfile/releases/download/v${version}/helmfile_${version}`;
    return [{ url: `${release}_${os}_${arch}.tar.gz`, checksumUrl: `${release}_checksums.txt`, isArchive: true }];
  },
};
