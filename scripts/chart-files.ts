import type { ChangeKind } from '../src/changes/kind.ts';
import { contentType } from '../src/model/resources/content.ts';
import { pauseType } from '../src/model/resources/pause.ts';
import type { ResourceType } from '../src/model/resources/resource.ts';
import { storedTypes } from '../src/operations/runtime/stored-types.ts';
import { auditBatchType } from '../src/store/kubernetes/audit/batch.ts';
import { auditEventType } from '../src/store/kubernetes/audit/events.ts';
import { bulkTypes, definitionOf } from '../src/store/kubernetes/definitions.ts';
import { toYaml } from '../src/yaml/index.ts';

export const generatedFolder = 'deploy/sluice/generated';

const pluralsOf = (types: readonly ResourceType[], suffix = ''): string[] => types.map(({ plural }) => plural + suffix);
const rule = (resources: string[], verbs: string[]) => ({ apiGroups: ['sluice.dev'], resources, verbs });

/** Returns the files of the chart that are generated from the schemas, by path within `generatedFolder`. */
export function chartFiles(kinds: readonly ChangeKind[]): Map<string, string> {
  const stored = storedTypes(kinds);
  const all = [...stored, ...bulkTypes];
  const definitions = all.map((type) => definitionOf(type, kinds.find((kind) => kind.type === type)?.authored?.spec));
  const withStatus = all.filter((_, index) => definitions[index]?.spec.versions[0]?.subresources);
  const records = stored.filter(({ author }) => author === 'sluice');
  const access = {
    reading: [rule(pluralsOf(all), ['get', 'list', 'watch'])],
    driving: [
      rule(pluralsOf([...records, contentType]), ['create', 'patch', 'delete']),
      // Only an event's labels can be patched. Its definition refuses any edit of the spec.
      rule(pluralsOf([auditEventType]), ['create', 'patch', 'delete']),
      rule(pluralsOf([auditBatchType]), ['create', 'delete']),
      // A Source applies and prunes what users write. Sluice also patches a change to set and remove its finalizer.
      rule(pluralsOf(stored.filter(({ author }) => author === 'user')), ['create', 'patch', 'delete']),
      rule(pluralsOf(withStatus, '/status'), ['patch']),
    ],
    // A Pause has nothing that its definition does not check, and must be possible while no replica is up.
    validated: pluralsOf(stored.filter((type) => type.author === 'user' && type !== pauseType)),
  };
  const asFile = (value: unknown): string =>
    `# Written by "npm run generate" from the schemas in src/.\n${toYaml(value)}`;
  return new Map([
    ['access.yaml', asFile(access)],
    ...definitions.map((each) => [`crds/${each.spec.names.plural}.yaml`, asFile(each)] as const),
  ]);
}
