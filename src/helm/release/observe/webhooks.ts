import { unlessForbidden } from '../../../kube/client/client.ts';
import type { FailedWebhook } from '../../../kube/client/faults.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { objectKey, pathOf } from '../../../model/kubernetes/objects.ts';
import type { RenderedObject } from '../../manifest.ts';

export type LiveWebhookConfiguration = RenderedObject & {
  webhooks?: { name: string; clientConfig: Pick<FailedWebhook, 'service'> }[];
};

const apiVersion = 'admissionregistration.k8s.io/v1';

/** The webhook configurations that have this webhook, of those that the credential may list. */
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
