import { unlessForbidden } from '../../../kube/client/client.ts';
import type { FailedWebhook } from '../../../kube/client/faults.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { type KubeObject, objectKey, pathOf } from '../../../model/kubernetes/objects.ts';
import type { RenderedObject } from '../../manifest.ts';
import { ownerMarksOf } from '../../objects/spec/marks.ts';
import { releaseKey } from '../../spec/release-name.ts';
import type { ReleaseOwner } from '../spec/request.ts';

export type LiveWebhookConfiguration = RenderedObject & {
  webhooks?: { name: string; clientConfig: Pick<FailedWebhook, 'service'> }[];
};

const apiVersion = 'admissionregistration.k8s.io/v1';

/** Returns the webhook configurations that have this webhook, among those that the credential may list. */
export async function configurationsWith(
  { name, service }: FailedWebhook,
  { kube: { client }, signal }: KubeSession,
): Promise<{ path: string; live: LiveWebhookConfiguration }[]> {
  const isNamed = ({ webhooks = [] }: LiveWebhookConfiguration): boolean =>
    webhooks.some(
      (each) =>
        each.name === name && (!service || objectKey(each.clientConfig.service ?? service) === objectKey(service)),
    );
  const found = [];
  for (const kind of name ? ['ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration'] : []) {
    const resource = { apiVersion, plural: `${kind.toLowerCase()}s` };
    const list = await unlessForbidden(client.list<LiveWebhookConfiguration>(pathOf(resource), { signal }));
    for (const item of list?.items.filter(isNamed) ?? [])
      found.push({ path: pathOf(resource, { name: item.metadata.name }), live: { ...item, apiVersion, kind } });
  }
  return found;
}

/**
 * Returns the objects that tell who owns a webhook: the Service behind it, or else the configurations that have it.
 * Some programs register their webhooks themselves, so the Service comes first. An object that the credential may not
 * read counts as someone else's.
 */
async function objectsBehind(webhook: FailedWebhook, session: KubeSession): Promise<KubeObject[]> {
  const { service } = webhook;
  const { kube, signal } = session;
  const path = service && pathOf({ apiVersion: 'v1', plural: 'services' }, service);
  const backend = path && (await unlessForbidden(kube.client.find<KubeObject>(path, { signal })));
  // A change's configuration may point to another change's Service, as Istio's base chart does to istiod.
  const marks = backend ? ownerMarksOf(backend) : undefined;
  if (backend && (marks?.release || marks?.appliedBy)) return [backend];
  return (await configurationsWith(webhook, session)).map(({ live }) => live);
}

function belongsTo({ checkpoint, ownedObjects }: ReleaseOwner, object: KubeObject): boolean {
  const { appliedBy, release } = ownerMarksOf(object);
  if (release) return releaseKey(release) in (checkpoint?.releases ?? {});
  return appliedBy !== undefined && appliedBy === ownedObjects?.label;
}

/** Returns whether a webhook belongs to one of the owner's releases, or to the objects that it applies. */
export async function isOwnWebhook(
  owner: ReleaseOwner,
  webhook: FailedWebhook,
  session: KubeSession,
): Promise<boolean> {
  return (await objectsBehind(webhook, session)).some((part) => belongsTo(owner, part));
}
