import { absentVersion, awaitedVersion, pinnedCopyName } from '../../model/resources/inputs.ts';
import { type RolloutSpec, rolloutType } from '../../model/resources/rollout.ts';
import type { DumpedResource } from './dump.ts';

/**
 * A dump without secrets lacks the values that its rollouts pin. The Secrets that the user creates afterwards stand
 * for each change's newest values only. Older pins stay as they are, so that a cluster which is still on one of them
 * does not get the newest value ahead of its stage.
 */
export function withLostPinsAwaited(
  resources: readonly DumpedResource[],
  secretNames: ReadonlySet<string>,
): DumpedResource[] {
  const specs = new Map(
    resources.flatMap((each) => (each.kind === rolloutType.kind ? [[each, each.spec as RolloutSpec] as const] : [])),
  );
  const newest = new Map(
    [...specs.values()]
      .sort((a, b) => a.revision - b.revision)
      .flatMap(({ change, secrets = {} }) =>
        Object.entries(secrets).map(([key, version]) => [`${change} ${key}`, version] as const),
      ),
  );
  return resources.map((resource) => {
    const spec = specs.get(resource);
    if (!spec?.secrets) return resource;
    const pins = Object.entries(spec.secrets).map(([key, version]) => {
      const isLost = version !== absentVersion && !secretNames.has(pinnedCopyName(key, version));
      const isAwaited = isLost && newest.get(`${spec.change} ${key}`) === version;
      return [key, isAwaited ? awaitedVersion : version];
    });
    return { ...resource, spec: { ...spec, secrets: Object.fromEntries(pins) } };
  });
}
