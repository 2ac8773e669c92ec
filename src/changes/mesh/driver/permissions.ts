import { allow, type Rule } from '../../../model/access/rbac.ts';
import { releaseKey } from '../../addon/spec/claims.ts';
import type { PermissionsRequest } from '../../driver.ts';
import { kindsToRead } from '../decide/check/check.ts';
import { checkOptionsOf } from '../decide/check/options.ts';
import { asAddon } from '../decide/release-request.ts';
import { type CheckedKind, partKinds } from '../spec/rules/kinds.ts';
import { type MeshMigrationSpec, restartsOf } from '../spec/schema.ts';
import type { MeshCheckpoint, MeshContent, MeshServices } from '../spec/types.ts';

const resourceOf = ({ plural, group }: CheckedKind): string => [plural, group].filter(Boolean).join('.');

/** What a migration needs beside its charts. Creating pods is for dry runs only. */
function ownRules(spec: MeshMigrationSpec, content: MeshContent): Rule[] {
  const patched: readonly string[] = ['Namespace', 'Gateway', 'CronJob', ...restartsOf(spec)];
  const webhooks = 'webhookconfigurations.admissionregistration.k8s.io';
  return [
    ...[...partKinds, ...kindsToRead(checkOptionsOf(spec, content))].map((kind) =>
      allow(['list', 'watch'], resourceOf(kind)),
    ),
    ...partKinds.filter(({ kind }) => patched.includes(kind)).map((kind) => allow(['patch'], resourceOf(kind))),
    allow(['list', 'watch'], 'events'),
    allow(['create', 'delete'], 'pods'),
    allow(['get', 'update'], 'services'),
    allow(['get', 'update'], `validating${webhooks}`),
    allow(content.from === 'default' ? ['get', 'update', 'create', 'patch'] : ['get', 'update'], `mutating${webhooks}`),
  ];
}

export async function migrationRules(
  { spec, cluster, content, checkpoint }: PermissionsRequest<MeshMigrationSpec, MeshContent, MeshCheckpoint>,
  { addon, signal }: MeshServices,
): Promise<Rule[]> {
  // To the addon driver, the old release is one that it once had and may have to uninstall.
  const old = content.oldRelease && {
    [releaseKey(content.oldRelease)]: { writes: [] },
  };
  const releases = { ...old, ...checkpoint?.releases?.releases };
  const usage = { spec: asAddon(spec), cluster, content: { releases: content.releases }, checkpoint: { releases } };
  return [...ownRules(spec, content), ...(await addon.permissions(usage, signal))];
}
