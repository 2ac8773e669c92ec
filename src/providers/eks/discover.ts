import { DescribeClusterCommand, paginateListClusters } from '@aws-sdk/client-eks';
import pLimit from 'p-limit';
import { collectPages, requirePlainNames } from '../cloud/clients.ts';
import type { DiscoveredClusters } from '../contract/provider.ts';
import { type EksScope, ignoreAwsNotFound, regionOf } from './account.ts';

export async function discoverEks(
  scope: EksScope,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<DiscoveredClusters> {
  const { region, profile } = scope;
  requirePlainNames({ region });
  const account = regionOf({ region, profile }, env);
  const pages = await account.call(signal, (client, options) =>
    collectPages(paginateListClusters({ client }, {}, options)),
  );
  const described = await pLimit(4).map(
    pages.flatMap(({ clusters = [] }) => clusters),
    async (name) => {
      const found = await account.call(signal, (client, options) =>
        client.send(new DescribeClusterCommand({ name }), options).catch(ignoreAwsNotFound),
      );
      const provider = { eks: { region, name, ...(profile && { profile }) } };
      return found ? { name, scope: region, region, tags: found.cluster?.tags ?? {}, provider } : [];
    },
  );
  return { clusters: described.flat(), unanswered: [] };
}
