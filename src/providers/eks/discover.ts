import { DescribeClusterCommand, paginateListClusters } from '@aws-sdk/client-eks';
import pLimit from 'p-limit';
import { collect, requirePlainNames } from '../cloud/clients.ts';
import type { Discovered } from '../contract.ts';
import { type EksScope, orMissing, regionOf } from './account.ts';

export async function discoverEks(scope: EksScope, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<Discovered> {
  const { region, profile } = scope;
  requirePlainNames({ region });
  const account = regionOf({ region, profile }, env);
  const pages = await account.call(signal, (client, options) => collect(paginateListClusters({ client }, {}, options)));
  const described = await pLimit(4).map(
    pages.flatMap(({ clusters = [] }) => clusters),
    async (name) => {
      const found = await account.call(signal, (client, options) =>
        client.send(new DescribeClusterCommand({ name }), options).catch(orMissing),
      );
      const provider = { eks: { region, name, ...(profile && { profile }) } };
      return found ? { name, scope: region, region, tags: found.cluster?.tags ?? {}, provider } : [];
    },
  );
  return { clusters: described.flat(), unanswered: [] };
}
