import { failureReply } from '../../../../kube/client/faults.ts';
import { withoutQuery } from '../../../../kube/client/repeated-writes.ts';
import { isHook, type RenderedObject } from '../../../manifest.ts';
import { isDataPath } from '../../../objects/spec/data.ts';
import type { HelmOperation } from '../../../program/client.ts';
import type { RelayInterceptor } from '../../../relay/relay.ts';

/**
 * Lets helm run a hook again that is itself a claim, a namespace or a CRD, and that Sluice therefore does not delete.
 * Helm 3 would wait for the object to go and then fail to create it. It is told that both have happened, and the object
 * stays as it is. Helm 4 does not wait, and applies the hook over the object.
 */
export function withDataHooksKept(operation: HelmOperation): HelmOperation {
  const awaitedToGo = new Set<string>();
  const spares: HelmOperation['spares'] = async (path, live) => {
    if (!operation.deleteData && isDataPath(path) && isHook(live as RenderedObject)) awaitedToGo.add(path);
    return (await operation.spares?.(path, live)) ?? false;
  };
  const intercept: RelayInterceptor = async (request, upstream) => {
    const path = withoutQuery(request.path);
    if (request.method === 'GET' && awaitedToGo.delete(path))
      return failureReply(404, 'NotFound', 'Sluice keeps this hook');
    const reply = await (operation.intercept?.(request, upstream) ?? upstream.send(request));
    if (request.method !== 'POST' || reply.status !== 409 || !request.body?.includes('helm.sh/hook')) return reply;
    const object: RenderedObject = JSON.parse(request.body.toString());
    const existing = `${path}/${object.metadata.name}`;
    if (!isDataPath(existing) || !isHook(object)) return reply;
    return upstream.send({ method: 'GET', path: existing, headers: { accept: 'application/json' } });
  };
  return { ...operation, spares, intercept };
}
