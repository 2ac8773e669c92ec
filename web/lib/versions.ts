/** Revision 0 stands for what a cluster had before the change, and is not shown as a number. */
export const isRealRevision = (revision = 0): boolean => revision > 0;

/** Returns the `1.2.3` of `podinfo-1.2.3`, or undefined if there is no version number, as with plain manifests. */
export const versionNumberOf = (version = ''): string | undefined => /v?\d+\.\d+.*/.exec(version)?.[0];
