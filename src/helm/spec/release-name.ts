export interface ReleaseName {
  readonly name: string;
  readonly namespace: string;
}

/** Returns `namespace/name`, which identifies a release in checkpoints and messages. */
export const releaseKey = ({ namespace, name }: ReleaseName): string => `${namespace}/${name}`;

export function parseReleaseKey(key: string): ReleaseName {
  const [namespace = '', name = ''] = key.split('/');
  return { namespace, name };
}

export const isSameRelease = (one: ReleaseName, other: ReleaseName): boolean =>
  one.name === other.name && one.namespace === other.namespace;
