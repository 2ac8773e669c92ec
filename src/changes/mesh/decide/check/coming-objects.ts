import type { RenderedObject } from '../../../../helm/manifest.ts';
import { keyOf } from '../../../../model/kubernetes/schemas.ts';
import { type ConfigObject, type Mesh, meshKinds, type WorkloadController } from '../../spec/objects.ts';

const titleOf = (kind: string, object: Pick<ConfigObject, 'metadata'>): string => `${kind} ${keyOf(object)}`;

/**
 * Returns the cluster as it will be once other changes have applied these objects: its workloads have their new pod
 * templates, such as a newer ztunnel, and Istio's own resources are replaced or added.
 */
export function withComingObjects(mesh: Mesh, objects: readonly RenderedObject[]): Mesh {
  const coming = new Map(objects.map((each) => [titleOf(each.kind, each), each]));
  const updated = (part: 'deployments' | 'statefulSets' | 'daemonSets'): WorkloadController[] =>
    mesh[part].map((each) => {
      const { kind, schema } = meshKinds[part];
      const template = schema.safeParse(coming.get(titleOf(kind, each))).data?.spec.template;
      return template ? { ...each, spec: { ...each.spec, template } } : each;
    });
  const ofIstio = objects
    .filter(({ apiVersion }) => /\.istio\.io\//.test(apiVersion))
    .map((each): ConfigObject => ({ ...each }));
  const configuration = new Map([...mesh.configuration, ...ofIstio].map((each) => [titleOf(each.kind, each), each]));
  return {
    ...mesh,
    deployments: updated('deployments'),
    statefulSets: updated('statefulSets'),
    daemonSets: updated('daemonSets'),
    configuration: [...configuration.values()],
  };
}
