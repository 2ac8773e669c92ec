/** Revision 0 stands for what a cluster had before the change, and is not shown as a number. */
export const isRealRevision = (revision = 0): boolean => revision > 0;

/** Returns the `1.2.3` of `podinfo-1.2.3`, or undefined if there is no version number, as with plain manifests. */
const versionNumberOf = (version = ''): string | undefined => /v?\d+\.\d+.*/.exec(version)?.[0];

interface Versioned {
  readonly name: string;
  readonly version?: string;
}

/**
 * Returns the version of each release: `1.2.3, 4.5.6`. A control plane and its pools share one version unless they
 * differ: `1.34.2, nodes 1.33.4`.
 */
export function versionsOf(units: readonly Versioned[]): string {
  const isPool = ({ name }: Versioned): boolean => name.startsWith('pool/');
  const [controlPlane] = units;
  if (controlPlane?.name !== 'control-plane')
    return units.flatMap(({ version }) => versionNumberOf(version) ?? []).join(', ');
  const pools = [...new Set(units.filter(isPool).flatMap(({ version }) => version ?? []))];
  const differ = pools.some((version) => version !== controlPlane.version);
  return differ ? `${controlPlane.version}, nodes ${pools.join(', ')}` : (controlPlane.version ?? '');
}

/** Returns a line for each unit that has a version, for a tooltip. */
export const versionDetailsOf = (units: readonly Versioned[]): string =>
  units.flatMap(({ name, version }) => (version ? `${name}: ${version}` : [])).join('\n');
