import type { Access } from '../../kube/auth/kubeconfig.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import type { Connection } from '../../model/resources/connection.ts';
import type { GkeCluster } from './account.ts';

type Route = Pick<Access, 'server' | 'cluster'>;

/** The gateway knows a project by its number, and has a public certificate. */
export async function throughGateway(
  { name, fleet }: GkeCluster,
  numberOf: (project: string) => Promise<string>,
  env: NodeJS.ProcessEnv,
): Promise<Route> {
  const [, project = '', location, membership] =
    /\/projects\/([^/]+)\/locations\/([a-z0-9-]+)\/memberships\/([^/]+)$/.exec(fleet?.membership ?? '') ?? [];
  if (!membership)
    throw new InvalidInput(`connectGateway needs a membership in a Google Cloud fleet, and ${name} has none`);
  const host = `https://${location === 'global' ? '' : `${location}-`}connectgateway.googleapis.com`;
  const path = `/v1/projects/${await numberOf(project)}/locations/${location}/gkeMemberships/${membership}`;
  return { server: new URL(path, env.CLOUDSDK_API_ENDPOINT_OVERRIDES_CONNECTGATEWAY || host).href, cluster: {} };
}

/** A DNS endpoint has a public certificate. An address has the cluster's own. */
export function routeTo(cluster: GkeCluster, { proxyURL }: Connection): Route {
  const { dnsEndpointConfig: dns, ipEndpointsConfig: addresses } = cluster.controlPlaneEndpointsConfig ?? {};
  if (dns?.endpoint && (addresses?.enabled === false || (dns.allowExternalTraffic && !proxyURL)))
    return { server: `https://${dns.endpoint}`, cluster: {} };
  const address = (proxyURL && addresses?.privateEndpoint) || cluster.endpoint;
  if (!address) throw new Error(`${cluster.name} has no endpoint yet`);
  return {
    server: `https://${address}`,
    cluster: { 'certificate-authority-data': cluster.masterAuth?.clusterCaCertificate },
  };
}
